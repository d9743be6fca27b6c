"""Reads the detector's boxes, and tries other boxes and directions where a word is in doubt."""

import math
from dataclasses import dataclass

import numpy as np

from streamspot.geometry import Floats, wrapped
from streamspot.spotting.detections import Owners
from streamspot.spotting.engines.engine import Job
from streamspot.spotting.readings import Reading, boxes_in
from streamspot.spotting.strip import Strip
from streamspot.spotting.text.codes import code_lines, merged
from streamspot.spotting.text.words import Transcriber
from streamspot.spotting.tuning import (
    MIN_CONFIDENCE,
    SURE_DIRECTION,
    SURE_READING,
    TALLER,
    UPRIGHT_BONUS,
    WORTH_A_SECOND_LOOK,
)

Words = list[Reading]  # of one box


@dataclass(frozen=True)
class BoxReader:
    """For one job. `owners` say which of its images each box lies in."""

    job: Job
    longest_strip: int
    transcriber: Transcriber
    shared: bool  # whether the reader gets the detector's features as well as the pixels
    logits: bool  # whether readings keep theirs

    def read_detections(
        self, detections: Floats, owners: Owners, second_look: bool
    ) -> list[tuple[int, Reading]]:
        """Each reading with its owner."""
        if not len(detections):
            return []
        found = self._read_both_ways(detections, owners)
        if second_look:
            self._look_again(found, owners)
        self._read_codes_whole(detections, owners, found)
        pairs = zip(owners.tolist(), found, strict=True)
        return [(owner, reading) for owner, words in pairs for reading in words]

    def read(self, boxes: Floats, scores: Floats, owners: Owners) -> list[Words]:
        """Each box once, as it stands."""
        if not len(boxes):
            return []
        results: list[Words] = []
        for strip in Strip.of(boxes, owners=owners).parts(self.longest_strip):
            decoded = self.job.read(strip, self.shared, self.logits)
            columns = (strip.starts, strip.steps, decoded.lengths)
            for start, steps, length in zip(*(column.tolist() for column in columns), strict=True):
                index, span = len(results), slice(start, start + length)
                text = self.transcriber.text_of(decoded.labels[span].tolist())
                line = Reading(text, boxes[index], decoded.confidences[span], float(scores[index]))
                if decoded.logits is not None:
                    line.logits = decoded.logits[start : start + steps]
                positions = decoded.positions[span].tolist()
                results.append(self.transcriber.words_of(line, positions, steps))
        return results

    def _read_both_ways(self, detections: Floats, owners: Owners) -> list[Words]:
        """Reads each box in its likelier direction, and the other way too where in doubt."""
        boxes, scores, backwards = detections[:, :5].copy(), detections[:, 5], detections[:, 6]
        level = np.cos(boxes[:, 4]) > 0.5
        flipped = (backwards > 0.5) & ~level
        doubts = np.where(flipped, 1 - backwards, backwards)
        boxes[:, 4] = wrapped(boxes[:, 4] + math.pi * flipped)
        best = self.read(boxes, scores, owners)
        again = [
            index
            for index, words in enumerate(best)
            if _merit(words) < SURE_READING
            and (
                doubts[index] > 1 - SURE_DIRECTION or _is_strangely_unread(words, detections[index])
            )
        ]
        if not again:
            return best
        boxes[:, 4] = wrapped(boxes[:, 4] + math.pi)
        turned = self.read(boxes[again], scores[again], owners[again])
        for index, words in zip(again, turned, strict=True):
            needed = _merit(best[index])
            if level[index]:
                if sum(len(word.text) for word in words if word.merit > MIN_CONFIDENCE) < 2:
                    continue  # too many single letters are another when turned over, or mirrored
                needed = max(UPRIGHT_BONUS * needed, SURE_READING * (1 - backwards[index]))
            if _merit(words) > needed:
                best[index] = words
        return best

    def _read_codes_whole(self, detections: Floats, owners: Owners, found: list[Words]) -> None:
        lines = code_lines(detections, owners, found)
        if not lines:
            return
        scores = np.array([detections[line.members, 5].max() for line in lines], np.float32)
        read = self.read(boxes_in(lines), scores, owners[[line.members[0] for line in lines]])
        for (members, _), words in zip(lines, read, strict=True):
            pieces = [word for index in members for word in found[index]]
            for index in members:
                found[index] = merged(pieces, words) if index == members[0] else []

    def _look_again(self, found: list[Words], owners: Owners) -> None:
        unsure = [
            index
            for index, words in enumerate(found)
            if len(words) == 1 and WORTH_A_SECOND_LOOK < words[0].merit < SURE_READING
        ]
        firsts = [found[index][0] for index in unsure]
        boxes = boxes_in(firsts) * np.array([1, 1, 1, TALLER, 1], np.float32)
        scores = np.array([reading.score for reading in firsts], np.float32)
        seconds = self.read(boxes, scores, owners[unsure])
        for index, first, words in zip(unsure, firsts, seconds, strict=True):
            if len(words) == 1 and words[0].merit > first.merit:
                words[0].box, found[index] = first.box, words


def _is_strangely_unread(words: Words, detection: Floats) -> bool:
    """A clear word that gives few letters or none is likely upside down."""
    _, _, length, height, _, score, _ = detection.tolist()
    return score > 0.7 and height > 12 and sum(len(w.text) for w in words) < 0.6 * length / height


def _merit(words: Words) -> float:
    return max((word.merit for word in words), default=0.0)
