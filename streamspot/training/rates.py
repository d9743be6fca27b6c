"""Learning rates, as multiples of those in optimizer.py."""

from typing import NamedTuple

from streamspot.training.recipes import RECIPES
from streamspot.training.state import TrainingState

WARM_UP_STEPS, DECAY_SHARE = 100, 0.7
# Trained weights go on at rates so low that the noise of a CPU's small batches does not undo what
# a GPU's large ones taught. With the full data they rise with the batch, up to a new network's.
FINE_TUNING = {"reader": 0.07, "detector": 0.004}
CONTINUING = {"reader": 0.12, "detector": 0.025}
SETTLED_WORDS = 20_000_000  # weights that have seen fewer are still trained at the full rate
# New characters' rows have far to go, and a last layer cannot harm the features.
FINE_TUNING_HEAD, CONTINUING_HEAD = 10, 4


class Rates(NamedTuple):
    body: float
    head: float


def is_settled(state: TrainingState) -> bool:
    return state.description.trained.words > SETTLED_WORDS


def rates_for(state: TrainingState, batch_scale: int) -> dict[str, Rates]:
    """For each part of the network. `batch_scale` is 1 for a CPU's batches."""
    full, rates = RECIPES[state.description.architecture].rate, {}
    for part in state.optimizers:
        share = 1.0
        if state.fine_tuning:
            share = FINE_TUNING[part]
        elif is_settled(state):
            share = min(1, CONTINUING[part] * batch_scale)
        boost = (
            FINE_TUNING_HEAD if state.fine_tuning else CONTINUING_HEAD if part == "reader" else 1
        )
        rates[part] = Rates(full * share, full * min(1, share * boost))
    return rates


def scheduled(state: TrainingState) -> float:
    """The share of its rates at which a run takes its next step."""
    warmth = (float(state.optimizers["reader"].state["steps"]) + 1) / WARM_UP_STEPS
    return min(1, warmth, (1 - state.progress) / DECAY_SHARE)
