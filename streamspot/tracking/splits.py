"""Cuts the readings of a code where its tracks part, so that they add up however it was split."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from streamspot.entries import bare, is_code
from streamspot.geometry import Floats, enclosing, overlaps
from streamspot.spotting.readings import Reading, boxes_in
from streamspot.spotting.text.alphabet import SEPARATORS
from streamspot.spotting.text.pieces import runs_of
from streamspot.tracking.track import Track
from streamspot.tracking.tuning import DOUBLE_OVERLAP, SAME_TEXT


def split_as_tracked(
    readings: Sequence[Reading], tracks: Sequence[Track], places: Floats
) -> Sequence[Reading]:
    """`places` are where the tracks are expected."""
    count, shared = len(tracks), overlaps(places, boxes_in(readings)) > DOUBLE_OVERLAP
    shared &= shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) > 2  # not one to one
    if not shared.any():
        return readings
    links = np.zeros((count + len(readings),) * 2, bool)
    links[:count, count:] = shared
    parts, used = [], set()
    for group in runs_of(links | links.T):
        rows = _apart(group[group < count].tolist(), tracks, places)
        columns = (group[group >= count] - count).tolist()
        way = np.cos(places[rows[0], 4]), np.sin(places[rows[0], 4])
        rows.sort(key=lambda row: places[row, :2] @ way)
        pieces = sorted((readings[i] for i in columns), key=lambda piece: piece.box[:2] @ way)
        texts = [tracks[row].text for row in rows]
        known, read = "".join(texts), "".join(piece.text for piece in pieces)
        is_same = is_code(known) and fuzz.ratio(bare(known), bare(read)) >= 100 * SAME_TEXT
        if is_same and len(rows) + len(pieces) > 2:
            parts += _parted(_joined(pieces), texts, places[rows])
            used.update(columns)
    return [reading for index, reading in enumerate(readings) if index not in used] + parts


def _apart(rows: list[int], tracks: Sequence[Track], places: Floats) -> list[int]:
    """Of tracks in one place, the announced one, or else the longest."""
    rows.sort(key=lambda row: (not tracks[row].id, -len(tracks[row].key)))
    clashes = overlaps(places[rows], places[rows]) > DOUBLE_OVERLAP
    return [row for index, row in enumerate(rows) if not clashes[index, :index].any()]


def _joined(pieces: list[Reading]) -> Reading:
    logits = [piece.logits for piece in pieces if piece.logits is not None]
    return Reading(
        "".join(piece.text for piece in pieces),
        enclosing(boxes_in(pieces)),
        np.concatenate([piece.certainties for piece in pieces]),
        max(piece.score for piece in pieces),
        float(np.prod([piece.confidence for piece in pieces])),
        np.concatenate(logits) if len(logits) == len(pieces) else None,
        all(piece.carried for piece in pieces),
        pieces[0].open_ended or pieces[-1].open_ended,
        any(piece.near_edge for piece in pieces),
        joined=len(pieces) > 1,
    )


def _parted(whole: Reading, texts: list[str], places: Floats) -> list[Reading]:
    """One part for each of the texts, with its own share of the doubt."""
    if len(texts) == 1:
        return [whole]
    ends = list(range(sum(map(len, texts)) + 1))
    for _, start, end, first, last in Levenshtein.opcodes("".join(texts), whole.text).as_list():
        ends[start : end + 1] = [min(first + i, last) for i in range(end - start)] + [last]
    cuts = [0, *(ends[end] for end in accumulate(map(len, texts)))]
    line = enclosing(places)
    zoom = whole.box[2] / line[2]
    boxes = places * np.array([zoom] * 4 + [1], np.float32)
    boxes[:, :2] += whole.box[:2] - zoom * line[:2]
    doubts = 1.001 - whole.certainties
    parts = []
    for (start, end), box, known in zip(pairwise(cuts), boxes, texts, strict=True):
        # A hyphen between two parts belongs to neither, unless it is a number's sign.
        if text := whole.text[start:end].strip(SEPARATORS.replace(known[0], "")):
            start = whole.text.index(text, start)
            own = slice(start, start + len(text))
            confidence = whole.confidence ** float(doubts[own].sum() / doubts.sum())
            part = Reading(text, box, whole.certainties[own], whole.score, confidence)
            part.carried, part.open_ended = whole.carried, whole.open_ended
            part.near_edge = whole.near_edge
            parts.append(part)
    return parts
