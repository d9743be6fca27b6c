"""Our tracker beside BoT-SORT with a vote, on the same readings of filmed clips.

python -m benchmarks.tracking FOLDER...          the comparison
python -m benchmarks.tracking FOLDER... --fit    the weights for `tuning.VOTE_CALIBRATION`
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks.common import frames_of, print_table
from benchmarks.rival import VotingBotSort
from streamspot import Appeared, Lost, Word
from streamspot.evaluation.labels import DO_NOT_CARE
from streamspot.evaluation.scoring import judge
from streamspot.evaluation.video_labels import Truth, labelled_videos
from streamspot.evaluation.video_scoring import VideoScores
from streamspot.geometry import quad_points, quads_of
from streamspot.keyframes.tuning import MIN_READINGS
from streamspot.keyframes.video_spotter import FrameReadings, VideoSpotter
from streamspot.keyframes.zones import Zones
from streamspot.pipeline.event_builder import EventBuilder
from streamspot.sources.frame import Stamp
from streamspot.spotting.devices import spotter_on
from streamspot.spotting.image_spotter import ImageSpotter
from streamspot.spotting.readings import boxes_in
from streamspot.spotting.tuning import MIN_CONFIDENCE
from streamspot.text import plain
from streamspot.tracking.tracker import Tracker
from streamspot.training.validation import logistic_fit


@dataclass(frozen=True)
class Clip:
    path: Path
    truth: Truth
    frames: list[tuple[Stamp, FrameReadings]]

    @classmethod
    def read(cls, path: Path, truth: Truth, spotter: ImageSpotter, every_frame: bool) -> "Clip":
        video, frames = VideoSpotter(spotter, {"": Zones()}, every_frame), []
        for frame in frames_of(path):
            plans = {"": video.plan("", frame)}
            frames.append((frame.stamp, video.read(plans, video.detect(plans))[""]))
        return cls(path, truth, frames)

    def single_frames(self) -> dict[str, list[bool]]:
        """For each true word, whether each of its reported readings was right."""
        outcomes = defaultdict(list)
        for stamp, spotted in self.frames:
            kept = [r for r in spotted.readings if r.confidence >= MIN_CONFIDENCE]
            labels = self.truth[stamp.frame]
            judged = judge(labels, quads_of(boxes_in(kept)), [reading.text for reading in kept])
            for verdict, match in zip(judged.verdicts, judged.matches, strict=True):
                if match is not None:
                    outcomes[labels.ids[match]].append(verdict == "right")
        return outcomes

    def truth_of_words_read(self) -> Truth:
        read = {word for word, outcomes in self.single_frames().items() if any(outcomes)}
        return {
            index: replace(
                labels,
                texts=[
                    t if w in read else DO_NOT_CARE
                    for w, t in zip(labels.ids, labels.texts, strict=True)
                ],
            )
            for index, labels in self.truth.items()
        }

    def true_texts(self) -> dict[str, str]:
        pairs = (zip(labels.ids, labels.texts, strict=True) for labels in self.truth.values())
        return {word: plain(text) for each in pairs for word, text in each if text != DO_NOT_CARE}

    def ours(self) -> list:
        builder = EventBuilder("ours", "ours")
        reports = [
            builder.update(spotted, frame)
            for (_, spotted), frame in zip(self.frames, frames_of(self.path), strict=True)
        ]
        return [m for r in reports for m in (*r.events, r.frame)] + builder.close().events

    def bot_sort(self) -> list:
        tracker, messages = VotingBotSort(), []
        for frame, (stamp, spotted) in zip(frames_of(self.path), self.frames, strict=True):
            quads = quad_points(quads_of(boxes_in(spotted.readings)))
            words = [
                Word(r.text, r.confidence, q) for r, q in zip(spotted.readings, quads, strict=True)
            ]
            messages += tracker.update(words, frame.rgb(), stamp)
        return messages + tracker.close()


def row_of(name: str, figures: dict) -> dict:
    return {
        "": name,
        "event F": figures["events"]["f"],
        "IDF1": figures["tracking"]["idf1"],
        "MOTA": figures["tracking"]["mota"],
        "id switches": figures["tracking"]["id_switches"],
        "median delay, ms": figures["delay_ms"]["median"],
        **figures["mistakes"],
    }


def scored(name: str, truths: list[Truth], results: list[list]) -> dict:
    scores = VideoScores()
    for truth, messages in zip(truths, results, strict=True):
        scores.add(truth, messages)
    return row_of(name, scores.figures())


def print_texts(clips: list[Clip], results: list[list]) -> None:
    finals, singles, announced = [], [], []
    for clip, messages in zip(clips, results, strict=True):
        owners, texts = VideoScores().add(clip.truth, messages), clip.true_texts()
        outcomes = clip.single_frames()
        for event in (m for m in messages if isinstance(m, Appeared | Lost)):
            word = owners[event.id]
            right = plain(event.text) == texts.get(word)
            if isinstance(event, Lost) and outcomes.get(word):
                finals.append(right)
                singles.append(fmean(outcomes[word]))
            if word is None or word in texts:
                announced.append((event.confidence, right))
    row = {"words": len(finals), "final": 100 * fmean(finals), "one frame": 100 * fmean(singles)}
    print_table("Texts that are right, %", [row])
    bands = [[e for e in announced if low <= e[0] < low + 0.1] for low in np.arange(0.5, 1, 0.1)]
    rows = [
        {
            "events": len(band),
            "confidence": median(c for c, _ in band),
            "right": fmean(r for _, r in band),
        }
        for band in bands
        if band
    ]
    print_table("Calibration of events", rows)


def fitted_calibration(clips: list[Clip]) -> list[float]:
    examples = []
    for clip in clips:
        tracker, texts = Tracker(), clip.true_texts()
        for (stamp, spotted), frame in zip(clip.frames, frames_of(clip.path), strict=True):
            tracker.update(spotted, frame)
            seen = [
                t
                for t in tracker.tracks
                if t.last_time == stamp.time and t.vote.count >= MIN_READINGS
            ]
            labels, boxes = (
                clip.truth[stamp.frame],
                np.array([t.last_box for t in seen]).reshape(-1, 5),
            )
            known = replace(labels, texts=[texts.get(word, DO_NOT_CARE) for word in labels.ids])
            verdicts = judge(known, quads_of(boxes), [track.text for track in seen], 0.3).verdicts
            examples += [
                (list(track.vote.evidence(track.key)), verdict == "right")
                for track, verdict in zip(seen, verdicts, strict=True)
                if verdict != "ignored"
            ]
    return logistic_fit(examples)


def main(folders: list[Path], fit: bool) -> None:
    spotter = spotter_on("cpu")
    videos = [video for folder in folders for video in labelled_videos(folder)]
    clips = [Clip.read(*video, spotter, every_frame=not fit) for video in videos]
    if fit:
        print(fitted_calibration(clips))
        return
    truths = [clip.truth_of_words_read() for clip in clips]
    ours, theirs = [clip.ours() for clip in clips], [clip.bot_sort() for clip in clips]
    silent = [[m for m in messages if m.type != "changed"] for messages in theirs]
    results = {"streamspot": ours, "BoT-SORT": theirs, "BoT-SORT, without `changed`": silent}
    rows = [scored(name, truths, result) for name, result in results.items()]
    print_table("The same readings; words that were read in some frame", rows)
    print_texts(clips, ours)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:] if name != "--fit"], "--fit" in sys.argv)
