"""The latest of everything, for web requests to read while the pipeline writes."""

from collections import Counter
from collections.abc import Mapping

from streamspot.messages import Status
from streamspot.outputs.output import Report
from streamspot.sources.frame import SourceFrame, Stamp
from streamspot.sources.health import Health


class LatestState:
    def __init__(self, run: str, health: Mapping[str, Health]) -> None:
        self.run, self.health = run, health
        self.reports = {name: Report(name, run, Stamp()) for name in health}
        self.pictures: dict[str, tuple[Report, SourceFrame]] = {}
        self.counts: Counter[tuple[str, str]] = Counter()  # by source and type

    def note(self, report: Report, picture: SourceFrame | None) -> None:
        self.reports[report.source] = report
        if picture:
            self.pictures[report.source] = report, picture
        for event in report.events:
            self.counts[event.source, event.type] += 1

    def statuses(self) -> list[Status]:
        return [report.status(0, self.health[name]) for name, report in self.reports.items()]
