"""Fine-tuning that does not forget: the starting weights set the answers for what is not new.

Labels on synthetic words would pull the network away from what it learnt on real photos, which a
user does not have. Its own earlier outputs pull it nowhere, and only undo drift.
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from streamspot.spotting.architectures import SpottingNetwork
from streamspot.training.lessons import Half, Lesson, Lessons, Outcome

READER_WEIGHT, DETECTOR_WEIGHT = 4.0, 15.0
CROPS_PER_TILES = 7  # where only the reader learns


class Rehearsal:
    """Sets lessons on the user's material beside rehearsals of the usual kind."""

    def __init__(self, new: Lessons, old: Lessons, teacher: SpottingNetwork, photos: bool) -> None:
        """Only with `photos` does the detector learn."""
        self._new, self._old, self._teacher = new, old, teacher.eval().requires_grad_(False)
        self._photos = photos
        self.show_samples = new.show_samples

    def halves(self, step: int) -> list[Half]:
        new = self._new
        if not new.recipe.reads_crops or (self._photos and step % 2):
            return [new.tile_lesson, self._tile_rehearsal]
        # Tiles also teach the reader what the shared features make of the new letters.
        on_tiles = not self._photos and step % (CROPS_PER_TILES + 1) == 0
        return [new.tile_lesson if on_tiles else new.crop_lesson, self._crop_rehearsal]

    def close(self) -> None:
        self._new.close()
        self._old.close()

    def _crop_rehearsal(self) -> Lesson:
        return partial(self._reader_drift, self._old.supply.crops().pixels)

    def _tile_rehearsal(self) -> Lesson:
        return partial(self._detector_drift, self._old.supply.tiles()[0].pixels)

    def _reader_drift(self, crops: Tensor) -> Outcome:
        with self._old.autocast():
            now, before = (n.reader(crops) for n in (self._old.network, self._teacher))
        now, before = (logits.float().log_softmax(1) for logits in (now, before))
        drift = functional.kl_div(now, before, reduction="none", log_target=True).sum(1).mean()
        return self._outcome("reader's drift", READER_WEIGHT * drift)

    def _detector_drift(self, tiles: Tensor) -> Outcome:
        with self._old.autocast():
            now, before = (n.detector(tiles) for n in (self._old.network, self._teacher))
        drifts = [
            (a.float() - b.float()).square().mean() / b.float().square().mean()
            for a, b in zip(now, before, strict=True)
        ]
        return self._outcome("detector's drift", DETECTOR_WEIGHT * torch.stack(drifts).sum())

    def _outcome(self, name: str, loss: Tensor) -> Outcome:
        return Outcome(self._old.gradients(loss), {name: loss.detach()})
