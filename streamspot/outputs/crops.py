"""Saves the clearest picture of each word, once the word is lost."""

from pathlib import Path

import cv2
import numpy as np

from streamspot.errors import StreamspotError, cause_of
from streamspot.files import write_atomically
from streamspot.geometry import Floats, Pixels, quads_of
from streamspot.messages import Lost
from streamspot.outputs.output import Output, Report
from streamspot.sources.frame import SourceFrame
from streamspot.spotting.strip import regions_of


class CropSaver(Output):
    """Files are SOURCE-RUN-ID.jpg. The text stays out of the name, since a scene chose it."""

    needs_pictures = True

    def __init__(self, folder: Path) -> None:
        self.label, self._folder = str(folder), folder
        self._best: dict[tuple[str, int], Pixels] = {}
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StreamspotError(f"{folder}: {cause_of(error)}") from error

    def accepts(self, report: Report) -> bool:
        return bool(report.clearer or report.events)

    def write(self, report: Report, picture: SourceFrame | None) -> None:
        if picture:
            for word, box in report.clearer.items():
                self._best[report.source, word] = upright_crop(picture.rgb(), box)
        for event in report.events:
            if isinstance(event, Lost):
                crop = cv2.cvtColor(self._best.pop((event.source, event.id)), cv2.COLOR_RGB2BGR)
                path = self._folder / f"{event.source}-{event.run}-{event.id}.jpg"
                write_atomically(path, cv2.imencode(".jpg", crop)[1].tobytes())


def upright_crop(image: Pixels, box: Floats) -> Pixels:
    """A word and its margin, at the picture's own resolution."""
    region = regions_of(box[None])
    width, height = (max(1, round(side)) for side in region[0, 2:4].tolist())
    corners = np.array([[0, 0], [width, 0], [width, height]], np.float32)
    matrix = cv2.getAffineTransform(quads_of(region)[0, :3] - 0.5, corners - 0.5)
    return np.asarray(
        cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    )
