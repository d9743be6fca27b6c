"""What every output is given, and what it must do."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from streamspot import messages

if TYPE_CHECKING:
    from streamspot.geometry import Floats, Pixels
    from streamspot.sources.frame import SourceFrame, Stamp
    from streamspot.sources.health import Health

RETRY_SECONDS = 1.0  # after a write has failed
UNSAVED_BYTES = 64 << 20  # that an output keeps while the disk is slow or full


@dataclass(frozen=True)
class Report:
    """What one frame of a source gave, or a break in its frames."""

    source: str
    run: str
    stamp: "Stamp"
    events: list[messages.AnyEvent] = field(default_factory=list)
    frame: messages.Frame | None = None  # None at a break
    open_words: list[messages.TrackedWord] = field(default_factory=list)  # appeared, and not lost
    clearer: dict[int, "Floats"] = field(default_factory=dict)  # boxes of words at their best
    events_so_far: int = 0
    ended: bool = False
    # Of words and signs that are told only when they have gone, from their last frames.
    late_crops: dict[int, "Pixels"] = field(default_factory=dict)

    @property
    def live(self) -> bool:
        return self.stamp.captured_at is not None

    def header(self, seq: int) -> dict[str, Any]:
        """The fields that every message has."""
        return {"source": self.source, "run": self.run, "seq": seq, **self.stamp._asdict()}

    def status(self, seq: int, health: "Health") -> messages.Status:
        # A source has not ended for a listener until its last events are out.
        state = "ended" if self.ended else health.state
        if state == "ended" and not self.ended:
            state = "live" if self.frame else "stalled"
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
    needs_events = True  # if not, it may miss a live frame that has events, as any other
    error: Exception | None = None  # why it is not working for now, as on a full disk

    @property
    def is_behind(self) -> bool:
        """Whether files should wait for work that it keeps by itself."""
        return False

    def is_ready(self) -> bool:
        """Whether the sources may start."""
        return True

    def note(self, report: Report, picture: "SourceFrame | None") -> None:
        """Sees every report, on the tracker's thread, so it must never wait."""

    def accepts(self, report: Report) -> bool:
        """Whether `write` should get this report. Also called on the tracker's thread."""
        return True

    def write(self, report: Report, picture: "SourceFrame | None") -> None:
        raise NotImplementedError

    def tick(self) -> None:
        """Called at least ten times a second."""

    def close(self) -> None:
        pass
