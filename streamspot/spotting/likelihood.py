"""How well a text other than the one read fits the reader's own probabilities."""

import math

import numpy as np

from streamspot.geometry import Floats
from streamspot_kernels.likelihood import ctc_log_likelihood


class Likelihood:
    """Case is ignored: a letter's probability is that of both its forms."""

    def __init__(self, characters: str) -> None:
        """`characters` are the reader's classes, starting with the blank."""
        folded = [character.lower() for character in characters]
        self._labels = {character: label for label, character in enumerate(dict.fromkeys(folded))}
        self._merge = np.zeros((len(characters), len(self._labels)), np.float32)
        self._merge[range(len(folded)), [self._labels[character] for character in folded]] = 1
        if " " in self._labels:  # a word's slice of a line may hold the spaces beside it
            self._merge[characters.index(" "), 0] = 1

    def probabilities(self, logits: Floats) -> Floats:
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds @ self._merge / odds.sum(axis=1, keepdims=True), np.float32)

    def log_of(self, text: str, probabilities: Floats) -> float:
        labels = [self._labels.get(character, -1) for character in text.lower()]
        if -1 in labels:
            return -math.inf
        return float(ctc_log_likelihood(probabilities, np.array(labels, np.int32)))
