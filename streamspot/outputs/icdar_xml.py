"""Writes tracks in the XML format of ICDAR 2015's Text in Videos."""

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO
from xml.sax.saxutils import quoteattr

from streamspot.messages import TrackedWord
from streamspot.outputs.output import Output, Report
from streamspot.sources.frame import SourceFrame
from streamspot.text import printable

OPENING, CLOSING = '<?xml version="1.0" encoding="utf-8"?>\n<Frames>\n', "</Frames>\n"


def frame_element(index: int, words: Iterable[TrackedWord]) -> str:
    """The format counts frames from 1, and has whole pixels."""
    lines = [f'  <frame ID="{index + 1}">']
    for word in words:
        points = "".join(f'<Point x="{round(x)}" y="{round(y)}"/>' for x, y in word.quad)
        text = quoteattr(printable(word.text))
        lines.append(f'    <object ID="{word.id}" Transcription={text}>{points}</object>')
    return "\n".join([*lines, "  </frame>\n"])


class XmlWriter(Output):
    def __init__(self, path: Path, source: str) -> None:
        self.label, self._path, self._source = str(path), path, source
        self._file: TextIO | None = None

    def accepts(self, report: Report) -> bool:
        return report.source == self._source and report.frame is not None

    def write(self, report: Report, picture: SourceFrame | None) -> None:
        assert report.frame
        if self._file is None:
            self._file = self._path.open("w", encoding="utf-8")
            self._file.write(OPENING)
        self._file.write(frame_element(report.frame.frame, report.frame.words))

    def close(self) -> None:
        if self._file:
            with self._file:
                self._file.write(CLOSING)
