"""What every output is given, and what it must do."""

import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamspot import messages

if TYPE_CHECKING:
    from streamspot.geometry import Floats
    from streamspot.sources.frame import SourceFrame, Stamp
    from streamspot.sources.health import Health


@dataclass(frozen=True)
class Report:
    """What one frame of a source gave, or a break in its frames."""

    source: str
    run: str
    stamp: "Stamp"
    events: list[messages.AnyEvent] = field(default_factory=list)
    frame: messages.Frame | None = None  # None at a break
    open_words: list[messages.TrackedWord] = field(default_factory=list)  # appeared, and not lost
    clearer: dict[int, "Floats"] = field(
        default_factory=dict
    )  # boxes of words at their best so far
    events_so_far: int = 0
    ended: bool = False

    def header(self, seq: int) -> dict[str, Any]:
        """The fields that every message has."""
        return {"source": self.source, "run": self.run, "seq": seq, **self.stamp._asdict()}

    def status(self, seq: int, health: "Health") -> messages.Status:
        # A source has not ended for a listener until its last events are out.
        state = "ended" if self.ended else "live" if health.state == "ended" else health.state
        return messages.Status(
            **self.header(seq),
            state=state,
            words=self.open_words,
            events=self.events_so_far,
            input_fps=health.input.per_second(),
            processed_fps=health.processed.per_second(),
            dropped=health.dropped,
            delay=round(health.delay, 4),
        )


class Output:
    """Runs on a thread of its own. One that raises is reported and closed, and the others go on."""

    label: str
    needs_pictures = False
    may_skip = False  # whether it may miss a live source's frames rather than hold it up

    def accepts(self, report: Report) -> bool:
        return True

    def await_audience(self, stop: threading.Event) -> None:
        """Called before the sources start."""

    def write(self, report: Report, picture: "SourceFrame | None") -> None:
        raise NotImplementedError

    def tick(self) -> None:
        """Called at least ten times a second."""

    def close(self) -> None:
        pass


def path_for(pattern: str, source: str, several: bool) -> Path:
    """`out.mp4`, or `out-front.mp4` among several sources, or wherever `{source}` stands."""
    if "{source}" in pattern:
        return Path(pattern.replace("{source}", source))
    path = Path(pattern)
    return path.with_stem(f"{path.stem}-{source}") if several and path.name else path
