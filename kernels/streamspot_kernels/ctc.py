"""Greedy CTC: the best class at each step, with repeats and blanks collapsed."""

import math

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from streamspot_kernels.compiling import cpu_kernel

BLANK = 0
NEGLIGIBLE = -12.0  # a class this far below the best adds under 1e-5 to the softmax's sum


@register_jitable
def top_class(
    logits: NDArray[np.float32], step: int, first: int, stride: int
) -> tuple[int, np.float32]:
    """The likeliest at a step of the classes `first::stride`, and its logit."""
    best, top = first, np.float32(-np.inf)
    for index in range(first, logits.shape[1], stride):
        if np.float32(logits[step, index]) > top:
            best, top = index, np.float32(logits[step, index])
    return best, top


@register_jitable
def softmax_sum(
    logits: NDArray[np.float32], step: int, top: np.float32, first: int, stride: int
) -> float:
    """Over those classes. Over all, it is one over the probability of the `top` logit's class."""
    total = 0.0
    for index in range(first, logits.shape[1], stride):
        gap = np.float32(logits[step, index]) - top
        if gap > NEGLIGIBLE:
            total += math.exp(gap)
    return total


@register_jitable
def collapse(
    start: int,
    steps: int,
    labels: NDArray[np.int32],
    confidences: NDArray[np.float32],
    positions: NDArray[np.float32],
) -> int:
    """Turns one word's steps into its characters, in place, and returns how many there are.

    A character is as sure as its surest step. A doubtful blank between sure ones may hide a
    character, so it counts against the character before it, or else the first.
    """
    length, previous, leading_doubt = 0, BLANK, 1.0
    previous_probability = 1.0
    for step in range(start, start + steps):
        label, probability = labels[step], confidences[step]
        last = start + length - 1
        if label == BLANK:
            before_blank = step + 1 == start + steps or labels[step + 1] == BLANK
            # Beside a character, a doubtful blank only says that its edge is unclear.
            if previous == BLANK and before_blank:
                if length:
                    confidences[last] *= probability
                else:
                    leading_doubt *= probability
        elif label == previous:
            positions[last] += 0.5
            if probability > previous_probability:
                confidences[last] *= probability / previous_probability
                previous_probability = probability
        else:
            labels[last + 1] = label
            confidences[last + 1] = probability * leading_doubt
            positions[last + 1] = step - start + 0.5
            length, leading_doubt, previous_probability = length + 1, 1.0, probability
        previous = label
    return length


@cpu_kernel()
def greedy_ctc(
    logits: NDArray[np.float32], starts: NDArray[np.int32], steps: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]:
    """Decodes the words of `logits` [steps, classes] into lengths, labels, confidences, positions.

    Word `i` has its characters at `starts[i] : starts[i] + lengths[i]` of the other three.
    A position is the character's middle, in steps from the word's start.
    """
    lengths = np.zeros(len(starts), np.int32)
    labels = np.zeros(len(logits), np.int32)
    confidences = np.zeros(len(logits), np.float32)
    positions = np.zeros(len(logits), np.float32)
    for word in range(len(starts)):
        for step in range(starts[word], starts[word] + steps[word]):
            labels[step], top = top_class(logits, step, 0, 1)
            confidences[step] = 1 / softmax_sum(logits, step, top, 0, 1)
        lengths[word] = collapse(starts[word], steps[word], labels, confidences, positions)
    return lengths, labels, confidences, positions
