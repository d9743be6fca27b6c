"""Finds and reads the words of images, on any engine."""

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np

from streamspot.errors import UsageError
from streamspot.geometry import Floats, Pixels
from streamspot.pixels import rgb_of
from streamspot.spotting.box_reader import BoxReader
from streamspot.spotting.detections import Detections, detect
from streamspot.spotting.engines.engine import CpuEngine, Engine, Job
from streamspot.spotting.readings import Reading, without_overlaps
from streamspot.spotting.regions import Search
from streamspot.spotting.text.pieces import WORD_PIECES, Joining
from streamspot.spotting.text.words import Transcriber
from streamspot.spotting.weights import Description

MAX_SCALE = 4


class ImageSpotter:
    """Wherever a method takes `logits`, that makes the readings keep theirs."""

    def __init__(
        self,
        engine: Engine,
        description: Description,
        shared: bool = True,
        scales: Sequence[float] = (1,),
        joining: Joining = WORD_PIECES,
    ) -> None:
        """Without `shared`, the reader gets only pixels."""
        if not scales or not all(0 < scale <= MAX_SCALE for scale in scales):
            raise UsageError(f"scales are above 0 and at most {MAX_SCALE}")
        self.engine, self.transcriber = engine, Transcriber(description)
        self._shared, self._scales, self._joining = shared, scales, joining

    def __call__(self, image: Pixels, logits: bool = False) -> list[Reading]:
        """Every reading, however doubtful, that no better one overlaps."""
        detections = self.detect([image], [Search(gated=True)])
        return self.read(detections, second_look=True, logits=logits)[0]

    def detect(self, images: Sequence[Pixels], searches: Sequence[Search] = ()) -> Detections:
        """Runs the detector, or sets a GPU going. Another thread may `read` the results in turn.

        `searches` has one for each image. Without them, all are searched in full.
        """
        searches = searches or [Search()] * len(images)
        return detect(self.engine, images, searches, self._scales, self._joining)

    def read(
        self,
        detections: Detections,
        known: Sequence[Mapping[int, Reading]] = (),
        second_look: bool = False,
        logits: bool = False,
    ) -> list[list[Reading]]:
        """Each image's readings.

        `known` has for each image those that need not be made, by their place in
        `detections.boxes`. Unsure words are worth a `second_look` unless the next frame will be
        searched too.
        """
        found: list[list[Reading]] = [[] for _ in range(detections.count)]
        places = [count() for _ in found]
        for batch in detections.batches:
            rows, owners = batch.found
            unread = np.ones(len(rows), bool)
            for row, owner in enumerate(owners.tolist() if known else ()):
                image = batch.images[owner]
                if reading := known[image].get(next(places[image])):
                    unread[row] = False
                    found[image].append(reading)
            reader = self._reader(batch.job, logits)
            for owner, reading in reader.read_detections(rows[unread], owners[unread], second_look):
                reading.box[:4] *= batch.level.scale
                found[batch.images[owner]].append(reading)
            batch.job.release()
        return list(map(without_overlaps, found))

    def read_boxes(
        self, image: Pixels, boxes: Floats, scores: Floats, logits: bool = False
    ) -> list[list[Reading]]:
        """The words in boxes that are known already, from the pixels alone. These may be grey."""
        if image.ndim == 2:
            image = (
                np.ascontiguousarray(image) if isinstance(self.engine, CpuEngine) else rgb_of(image)
            )
        job = self.engine.start([image], detect=False)
        try:
            return self._reader(job, logits).read(boxes, scores, np.zeros(len(boxes), np.int32))
        finally:
            job.release()

    def _reader(self, job: Job, logits: bool) -> BoxReader:
        return BoxReader(job, self.engine.longest_strip, self.transcriber, self._shared, logits)
