"""The overlay's server with no spotter behind it, so that a test says what is in view."""

import time
from itertools import count

from msgspec.structs import asdict

from streamspot import Appeared, Changed, Frame, Lost, TrackedWord
from streamspot.outputs.output import Report
from streamspot.outputs.web.server import WebServer
from streamspot.pipeline.event_builder import new_run
from streamspot.sources.frame import ArrayPicture, Stamp
from streamspot.sources.health import Health
from streamspot.sources.settings import SourceConfig
from testbed.processes import PATIENCE
from testbed.scenes import backdrop

GROUND = backdrop()


def box(left, top, right, bottom):
    return (left, top), (right, top), (right, bottom), (left, bottom)


class ScriptedRun:
    def __init__(self, *names, port=0, **settings):
        self.run, self.health = new_run(), {name: Health() for name in names}
        sources = [SourceConfig("", name, **settings) for name in names]
        self.server = WebServer("127.0.0.1", port, self.run, self.health, True, sources=sources)
        self.url = self.server.label
        self.port = int(self.url.rstrip("/").rpartition(":")[2])
        self._words, self._ids, self._frames = {name: {} for name in names}, count(1), count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.close()

    def show(self, source, *texts, at=None, line=None, picture=GROUND):
        """A frame with these texts in place of the last. A text may come as (text, quad)."""
        quads = dict(t if isinstance(t, tuple) else (t, box(100, 150, 300, 200)) for t in texts)
        before = self._words[source]
        ids = {text: before[text].id if text in before else next(self._ids) for text in quads}
        words = {t: TrackedWord(t, 1, quad, ids[t], line or t) for t, quad in quads.items()}
        seen = {"first_time": 0, "last_time": 0, "reason": "unseen"}
        events = [(Lost, asdict(w) | seen) for text, w in before.items() if text not in words]
        events += [(Appeared, asdict(w)) for text, w in words.items() if text not in before]
        self._send(source, words, events, at, picture)

    def change(self, source, previous, text):
        words = self._words[source]
        old = words.pop(previous)
        words[text] = TrackedWord(text, 1, old.quad, old.id, text)
        self._send(source, words, [(Changed, asdict(words[text]) | {"previous": previous})])

    def _send(self, source, words, events, at=None, picture=GROUND):
        self._words[source], health = words, self.health[source]
        # As a very slow camera, it stays live between a test's frames.
        health.received(True, 0)
        health._pace.patience = lambda: PATIENCE
        health.finished(0, time.monotonic())
        stamp = Stamp(next(self._frames), 0.0, at or time.time(), *GROUND.shape[1::-1])
        header = Report(source, self.run, stamp).header(0)
        frame = Frame(**header, words=list(words.values()))
        report = Report(source, self.run, stamp, [k(**header, **f) for k, f in events], frame)
        self.server.write(report, None if picture is None else ArrayPicture(stamp, picture))
