"""Whether a looped file jumps where it starts again."""

from collections import deque

import cv2

from streamspot.sources.frame import SourceFrame

THUMBNAIL = 32, 24
LEAST_JUMP = 3.0  # grey levels in the mean: above what a keyframe's coding changes
JUMP_STEPS = 3  # times the change from the frame before, which is the clip's own motion


class Seam:
    """Two views of one street can be too alike to be taken for a cut by their pixels alone."""

    def __init__(self) -> None:
        self._last: deque[SourceFrame] = deque(maxlen=2)

    def jumps_to(self, frame: SourceFrame) -> bool:
        """Takes each frame in turn."""
        last = [*self._last]
        self._last.append(frame)
        if not (frame.is_rewound and last):
            return False
        return _change(last[-1], frame) > max(LEAST_JUMP, JUMP_STEPS * _change(last[0], last[-1]))


def _change(*frames: SourceFrame) -> float:
    greys = (frame.grey()[0] for frame in frames)
    before, after = (cv2.resize(grey, THUMBNAIL, interpolation=cv2.INTER_AREA) for grey in greys)
    return float(cv2.absdiff(before, after).mean())
