"""The CTC likelihood of a given text."""

import math

import numpy as np
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel
from streamspot_kernels.ctc import BLANK


@cpu_kernel()
def ctc_log_likelihood(probabilities: NDArray[np.float32], labels: NDArray[np.int32]) -> float:
    """The log of the chance that steps [steps, classes] spell `labels`, over all alignments."""
    # Even states are the blanks around the labels.
    forward = np.zeros(2 * len(labels) + 1)
    forward[0] = 1.0
    log_scale = 0.0
    for step in range(len(probabilities)):
        for state in range(len(forward) - 1, -1, -1):
            label = labels[state // 2] if state % 2 else BLANK
            reach = forward[state] + (forward[state - 1] if state else 0.0)
            if state % 2 and state > 1 and label != labels[state // 2 - 1]:
                reach += forward[state - 2]
            forward[state] = reach * probabilities[step, label]
        total = forward.sum()
        if total == 0:
            return -math.inf
        forward /= total
        log_scale += math.log(total)
    ending = forward[-2:].sum()
    return log_scale + math.log(ending) if ending > 0 else -math.inf
