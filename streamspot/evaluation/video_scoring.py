"""Scores tracks and events against a video's true words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

import motmetrics
import numpy as np

from streamspot.evaluation.labels import DO_NOT_CARE
from streamspot.evaluation.scoring import MIN_IOU, percentages
from streamspot.evaluation.video_labels import FrameLabels, Truth
from streamspot.geometry import areas, intersections
from streamspot.messages import AnyEvent, AnyMessage, Appeared, Changed, Event, Frame, Lost
from streamspot.pipeline.config import make_config
from streamspot.pipeline.pipeline import Pipeline
from streamspot.text import plain

NO_WORDS = FrameLabels(np.zeros((0, 4, 2), np.float32), [], [])
SAME_WORD_IOU = 0.3  # for tying a track to a true word
CHANGE_GRACE = 0.6  # seconds for which an event may still give a word's text from before a change


def evaluate_videos(
    videos: Sequence[tuple[Path, Truth]], **options: Any
) -> tuple[dict[str, Any], list[str]]:
    scores, failures = VideoScores(), []
    for path, truth in videos:
        with Pipeline(make_config([path], frames=True, **options)) as pipeline:
            scores.add(truth, pipeline)
        failures += pipeline.failures
    return scores.figures(), failures


@dataclass
class _TrueWord:
    """The texts that it had while readable, each with the time at which it began."""

    texts: list[tuple[float, str]] = field(default_factory=list)

    def texts_at(self, time: float) -> set[str]:
        starts = [-np.inf] + [start for start, _ in self.texts[1:]]
        ends = [start + CHANGE_GRACE for start in starts[1:]] + [np.inf]
        spans = zip(self.texts, starts, ends, strict=True)
        return {text for (_, text), start, end in spans if start <= time <= end}


class VideoScores:
    def __init__(self) -> None:
        self._accumulators: list[Any] = []
        self.right = self.given = self.due = 0
        self.delays: list[float] = []
        self.mistakes: Counter[str] = Counter()

    def add(self, truth: Truth, messages: Iterable[AnyMessage]) -> dict[int, str | None]:
        """Takes a video's `frame` messages and events. Returns each track's true word."""
        accumulator = motmetrics.MOTAccumulator(auto_id=True)
        numbers: dict[str, int] = {}
        words: dict[str, _TrueWord] = defaultdict(_TrueWord)
        votes: dict[int, Counter[str | None]] = defaultdict(Counter)
        events: dict[int, list[AnyEvent]] = defaultdict(list)
        unseen = dict(truth)

        def count(labels: FrameLabels, frame: Frame | None) -> None:
            cared = [i for i, text in enumerate(labels.texts) if text != DO_NOT_CARE]
            for index in cared:
                texts, text = words[labels.ids[index]].texts, plain(labels.texts[index])
                if not texts or texts[-1][1] != text:
                    texts.append((frame.time if frame else np.inf, text))
            tracks, distances = _compared(labels, cared, frame, votes)
            ids = [numbers.setdefault(labels.ids[index], len(numbers)) for index in cared]
            accumulator.update(ids, tracks, distances)

        for message in messages:
            if isinstance(message, Frame):
                count(unseen.pop(message.frame, NO_WORDS), message)
            elif isinstance(message, Event):
                events[message.id].append(message)
        for labels in unseen.values():
            count(labels, None)
        self._accumulators.append(accumulator)
        owners = {
            track: max(votes[track], key=votes[track].__getitem__, default=None) for track in events
        }
        self._count_events(words, events, owners)
        return owners

    def figures(self) -> dict[str, Any]:
        names = ["idf1", "mota", "num_switches"]
        table = motmetrics.metrics.create().compute_many(
            self._accumulators, metrics=names, generate_overall=True
        )
        idf1, mota, switches = np.nan_to_num(
            table.iloc[-1].to_numpy(float), posinf=0, neginf=0
        ).tolist()
        return {
            "tracking": {
                "idf1": round(100 * idf1, 2),
                "mota": round(100 * mota, 2),
                "id_switches": int(switches),
            },
            "events": percentages(self.right, self.given, self.due),
            "delay_ms": {"median": round(1000 * median(self.delays)) if self.delays else None},
            "mistakes": dict(self.mistakes),
        }

    def _count_events(
        self,
        words: dict[str, _TrueWord],
        events: dict[int, list[AnyEvent]],
        owners: dict[int, str | None],
    ) -> None:
        """A true word is due one `appeared`, one `lost`, and one `changed` for each new text."""
        self.due += sum(len(word.texts) + 1 for word in words.values())
        best: dict[str, tuple[int, float | None]] = {}
        for track, its_events in events.items():
            owner = owners[track]
            if owner is not None and owner not in words:
                continue  # a word that was never readable
            self.given += len(its_events)
            if owner is None:
                self.mistakes["false"] += 1
                continue
            self.mistakes["second_track"] += owner in best
            result = _right_events(words[owner], its_events)
            best[owner] = max(best.get(owner, result), result, key=lambda each: each[0])
        self.right += sum(right for right, _ in best.values())
        self.delays += [delay for _, delay in best.values() if delay is not None]
        self.mistakes["missed"] += len(words) - len(best)
        self.mistakes["wrong_text"] += sum(
            right <= len(words[w].texts) for w, (right, _) in best.items()
        )


def _compared(
    labels: FrameLabels,
    cared: list[int],
    frame: Frame | None,
    votes: dict[int, Counter[str | None]],
) -> tuple[list[int], np.ndarray]:
    """The tracks that count in a frame, and their distances from the readable true words."""
    spotted = frame.words if frame else []
    quads = np.array([word.quad for word in spotted], np.float32).reshape(-1, 4, 2)
    shared, sizes = intersections(labels.quads, quads), areas(quads)
    ious = shared / np.maximum(areas(labels.quads)[:, None] + sizes - shared, 1e-6)
    counted = []
    for column, word in enumerate(spotted):
        nearest = int(ious[:, column].argmax()) if labels.ids else 0
        inside = bool(labels.ids) and shared[nearest, column] > 0.5 * sizes[column]
        touches = inside or (bool(labels.ids) and ious[nearest, column] > SAME_WORD_IOU)
        votes[word.id][labels.ids[nearest] if touches else None] += 1
        if not (touches and nearest not in cared):
            counted.append(column)
    ious = ious[cared][:, counted]
    return [spotted[column].id for column in counted], np.where(ious > MIN_IOU, 1 - ious, np.nan)


def _right_events(word: _TrueWord, events: list[AnyEvent]) -> tuple[int, float | None]:
    """How many of a track's events were due, and the delay of its `appeared` if it was right."""
    right, delay = 0, None
    changes = [text for _, text in word.texts[1:]]
    for event in events:
        text = plain(event.text)
        if isinstance(event, Appeared) and text in word.texts_at(event.time):
            right, delay = right + 1, max(0.0, event.time - word.texts[0][0])
        elif isinstance(event, Changed) and text in changes and text in word.texts_at(event.time):
            right += 1
            changes.remove(text)
        elif isinstance(event, Lost):
            right += text == word.texts[-1][1]
    return right, delay
