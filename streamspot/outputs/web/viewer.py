"""Feeds the overlay page. A tab asks for each update, so a slow one only gets fewer."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from aiohttp import WSCloseCode, web

from streamspot import messages
from streamspot.outputs.faults import Faults
from streamspot.outputs.web.jpeg import jpeg_of
from streamspot.outputs.web.latest_state import LatestState
from streamspot.outputs.web.panels import Areas, panel_of
from streamspot.outputs.web.sightings import KEPT_LOST, Sightings, Unsent
from streamspot.sources.frame import SourceFrame
from streamspot.sources.settings import SourceConfig

MAX_TABS = 32
FULL = f"{MAX_TABS} tabs are watching, which is the limit. This one starts when another closes."
MIN_SECONDS, MAX_SECONDS, POLL_SECONDS = 1 / 40, 0.5, 0.005  # between a tab's updates
FAREWELL_SECONDS = 1.0  # for a tab to take the last update
ROWS_AT_ONCE = 50
MAX_SIZE = (1600, 1600)


class Viewer:
    def __init__(
        self, state: LatestState, faults: Faults, ticket: str, sources: Sequence[SourceConfig]
    ) -> None:
        self.sightings = Sightings()
        self._state, self._faults, self._ticket = state, faults, ticket
        self._areas: Mapping[str | None, Areas] = {
            s.name: Areas(s.zones, s.ignore) for s in sources
        }
        self._tabs: dict[web.WebSocketResponse, Unsent] = {}
        self._encoded: dict[str, tuple[int, asyncio.Future[bytes]]] = {}

    async def admit(self, _: web.Request) -> web.Response:
        """A page cannot see why a WebSocket was refused, so it asks here first."""
        is_full = len(self._tabs) >= MAX_TABS
        return web.json_response({"refusal": FULL} if is_full else {"ticket": self._ticket})

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        """Answers each request with JSON, and then a JPEG for each of its `frames`."""
        if len(self._tabs) >= MAX_TABS:
            raise web.HTTPServiceUnavailable(text=f"{FULL}\n")
        tab = web.WebSocketResponse(max_msg_size=64, compress=False, heartbeat=30, timeout=0.2)
        await tab.prepare(request)
        with self.sightings.followed() as unsent, suppress(ConnectionError):
            self._tabs[tab] = unsent
            try:
                await self._feed(tab, unsent)
            finally:
                del self._tabs[tab]
        return tab

    async def disconnect(self, _: web.Application) -> None:
        await asyncio.gather(*(self._finish(tab, unsent) for tab, unsent in self._tabs.items()))

    async def _finish(self, tab: web.WebSocketResponse, unsent: Unsent) -> None:
        outcomes = {h.outcome for h in self._state.health.values() if h.state == "ended"}
        outcome = "stopped" if "stopped" in outcomes else "finished"
        if outcomes <= {"failed"}:  # none has ended if the model did not load
            outcome = "failed"
        with suppress(ConnectionError, TimeoutError):
            last = self._update(unsent, KEPT_LOST, frames=[], outcome=outcome)
            await asyncio.wait_for(tab.send_str(last), FAREWELL_SECONDS)
        await tab.close(code=WSCloseCode.GOING_AWAY, drain=False)

    async def _feed(self, tab: web.WebSocketResponse, unsent: Unsent) -> None:
        shown: dict[str, int] = {}
        sent_at = 0.0
        async for request in tab:
            while True:
                # A hidden tab asks only for rows, so that its search misses nothing.
                latest = {} if request.data == "rows" else self._state.pictures.copy()
                fresh = {n: p for n, p in latest.items() if shown.get(n) != p[0].stamp.frame}
                has_news = fresh or len(unsent.rows) >= (1 if latest else ROWS_AT_ONCE)
                if time.monotonic() - sent_at >= (MIN_SECONDS if has_news else MAX_SECONDS):
                    break
                await asyncio.sleep(POLL_SECONDS)
            sent_at = time.monotonic()
            frames = [report.frame for report, _ in fresh.values()]
            await tab.send_str(self._update(unsent, ROWS_AT_ONCE, frames=frames))
            for name, (report, picture) in fresh.items():
                shown[name] = report.stamp.frame
                await tab.send_bytes(await asyncio.shield(self._jpeg(name, picture)))

    def _update(self, unsent: Unsent, most_rows: int, **more: Any) -> str:
        state = self._state
        panels = [
            panel_of(status, state.health[status.source], self._areas.get(status.source, Areas()))
            for status in state.statuses()
        ]
        causes = {panel.cause for panel in panels}
        rows, in_view = self.sightings.take(unsent, most_rows)
        update = {
            "run": state.run,
            "now": time.time(),
            "panels": panels,
            "faults": [line for line in self._faults.current.copy().values() if line not in causes],
            "rows": rows,
            "in_view": in_view,
            "since": unsent.since,
        }
        return messages.encode(update | more).decode()

    def _jpeg(self, name: str, picture: SourceFrame) -> asyncio.Future[bytes]:
        """Encoded once, however many tabs are open."""
        if name not in self._encoded or self._encoded[name][0] != picture.stamp.frame:
            loop = asyncio.get_running_loop()
            encoding = loop.run_in_executor(None, lambda: jpeg_of(picture.rgb(), MAX_SIZE))
            self._encoded[name] = picture.stamp.frame, encoding
        return self._encoded[name][1]
