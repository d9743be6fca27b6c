"""Labelled videos in the ICDAR 2015 format: `NAME.mp4` beside `NAME_GT.xml`."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from streamspot.errors import StreamspotError
from streamspot.evaluation.labels import DO_NOT_CARE, Labels

VIDEO_SUFFIXES = {".mp4", ".mov", ".mkv", ".avi", ".webm", ".m4v", ".mpg", ".ts"}


@dataclass(frozen=True)
class FrameLabels(Labels):
    ids: list[str]


Truth = dict[int, FrameLabels]  # by the frame's index, from 0


def labelled_videos(folder: Path) -> list[tuple[Path, Truth]]:
    files = sorted(p for p in folder.glob("*") if not p.name.startswith("."))
    videos = {path.stem.lower(): path for path in files if path.suffix.lower() in VIDEO_SUFFIXES}
    labels = {p.stem.lower().removesuffix("_gt"): p for p in files if p.suffix.lower() == ".xml"}
    if not (videos and labels):
        return []
    for name in sorted(videos.keys() ^ labels.keys()):
        if name in videos:
            raise StreamspotError(f"{videos[name]}: {videos[name].stem}_GT.xml is missing")
        raise StreamspotError(f"{labels[name]}: its video is missing")
    return [(path, read_video_labels(labels[name])) for name, path in videos.items()]


def read_video_labels(path: Path) -> Truth:
    try:
        frames = [e for e in ElementTree.parse(path).iter() if e.tag.lower() == "frame"]
    except ElementTree.ParseError as error:
        raise StreamspotError(f"{path}: not valid XML ({error})") from error
    if not frames:
        raise StreamspotError(f"{path}: it has no <frame> elements")
    truth = {}
    for place, frame in enumerate(frames, 1):
        try:
            truth[int(_attributes(frame)["id"]) - 1] = _frame_labels(frame)
        except (KeyError, ValueError):
            raise StreamspotError(
                f"{path}, frame {place}: expected an ID, and objects with an ID and four Points"
            ) from None
    if min(truth) < 0:
        raise StreamspotError(f"{path}: frame IDs start at 1")
    return truth


def _frame_labels(frame: ElementTree.Element) -> FrameLabels:
    corners, texts, ids = [], [], []
    for word in frame:
        fields = _attributes(word)
        corners.append([(float(p["x"]), float(p["y"])) for p in map(_attributes, word)])
        text = fields.get("transcription", "").strip()
        unreadable = fields.get("quality", "").lower() == "low" or not text or text.startswith("##")
        texts.append(DO_NOT_CARE if unreadable else text)
        ids.append(fields["id"])
    return FrameLabels(np.array(corners, np.float32).reshape(len(ids), 4, 2), texts, ids)


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {name.lower(): value for name, value in element.attrib.items()}
