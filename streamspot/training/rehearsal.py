"""Fine-tuning that does not forget: the starting weights set the answers for what is not new.

Labels on synthetic words would pull the network away from what it learnt on real photos, which a
user does not have. Its own earlier outputs pull it nowhere, and only undo drift.
"""

from itertools import cycle

import torch
from torch import Tensor
from torch.nn import functional

from streamspot.spotting.architectures import SpottingNetwork
from streamspot.training.crops import CropBatch
from streamspot.training.lessons import Lessons, Outcome
from streamspot.training.targets import Targets
from streamspot.training.tiles import TileBatch

READER_WEIGHT, DETECTOR_WEIGHT = 30.0, 15.0


class _OldCrops(CropBatch):
    pass


class _OldTiles(TileBatch):
    pass


class Rehearsal:
    """Takes turns between lessons on the user's material and rehearsals of the usual kind."""

    def __init__(self, new: Lessons, old: Lessons, teacher: SpottingNetwork) -> None:
        self._new, self._old, self._teacher = new, old, teacher.eval().requires_grad_(False)
        self._crop_turns, self._tile_turns = cycle([True, True, False]), cycle([False, True])
        self.show_samples = new.show_samples

    def close(self) -> None:
        self._new.close()
        self._old.close()

    def next_crops(self) -> CropBatch:
        if next(self._crop_turns):
            return self._new.next_crops()
        return _OldCrops(**vars(self._old.next_crops()))

    def next_tiles(self) -> tuple[TileBatch, Targets]:
        if next(self._tile_turns):
            return self._new.next_tiles()
        batch, targets = self._old.next_tiles()
        return _OldTiles(**vars(batch)), targets

    def read_crops(self, batch: CropBatch) -> Outcome:
        if not isinstance(batch, _OldCrops):
            return self._new.read_crops(batch)
        with self._old.autocast():
            now, before = (n.reader(batch.pixels) for n in (self._old.network, self._teacher))
        now, before = (logits.float().log_softmax(1) for logits in (now, before))
        drift = functional.kl_div(now, before, reduction="none", log_target=True).sum(1).mean()
        return self._outcome("reader's drift", READER_WEIGHT * drift)

    def spot_tiles(self, batch: TileBatch, targets: Targets, joint: bool) -> Outcome:
        if not isinstance(batch, _OldTiles):
            return self._new.spot_tiles(batch, targets, joint)
        with self._old.autocast():
            now, before = (n.detector(batch.pixels) for n in (self._old.network, self._teacher))
        drifts = [
            (a.float() - b.float()).square().mean() / b.float().square().mean()
            for a, b in zip(now, before, strict=True)
        ]
        return self._outcome("detector's drift", DETECTOR_WEIGHT * torch.stack(drifts).sum())

    def _outcome(self, name: str, loss: Tensor) -> Outcome:
        return Outcome(self._old.gradients(loss), {name: loss.detach()})
