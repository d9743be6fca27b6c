"""The web server: the live overlay, Prometheus metrics and a health check."""

import asyncio
import logging
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Mapping, Sequence
from pathlib import Path

from aiohttp import web

from streamspot.errors import StreamspotError, cause_of
from streamspot.outputs.faults import Faults
from streamspot.outputs.output import Output, Report
from streamspot.outputs.web.guard import Guard
from streamspot.outputs.web.latest_state import LatestState
from streamspot.outputs.web.metrics import Metrics
from streamspot.outputs.web.viewer import Viewer
from streamspot.sources.frame import SourceFrame
from streamspot.sources.health import Health
from streamspot.sources.settings import SourceConfig

log = logging.getLogger(__name__)

PAGE = Path(__file__).with_name("page")


class WebServer(Output):
    """It only notes each report. Requests are served from those notes, on another thread."""

    def __init__(
        self,
        host: str,
        port: int,
        run: str,
        health: Mapping[str, Health],
        view: bool,
        faults: Faults | None = None,
        sources: Sequence[SourceConfig] = (),
    ) -> None:
        """`sources` give the zones to draw."""
        self.needs_pictures = view
        self._state = LatestState(run, health)
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else cause_of(error)
            raise StreamspotError(f"{host}:{port}: {cause}; choose another --port") from error
        name = f"[{host}]" if ":" in host else host
        self.label = f"http://{name}:{listener.getsockname()[1]}/"

        guard, faults = Guard(host), faults or Faults()
        application = web.Application(middlewares=[guard.check])
        metrics = Metrics(self._state, faults)
        application.add_routes(
            [web.get("/metrics", metrics.scrape), web.get("/health", metrics.check)]
        )
        self._viewer = Viewer(self._state, faults, guard.ticket, sources) if view else None
        if viewer := self._viewer:
            application.on_shutdown.append(viewer.disconnect)
            application.add_routes([web.get("/", _index), web.static("/page", PAGE)])
            application.add_routes(
                [web.get("/admit", viewer.admit), web.get("/live", viewer.serve)]
            )
        self._loop = asyncio.new_event_loop()
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.2)
        self._thread = threading.Thread(target=self._loop.run_forever, name="web", daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(listener), self._loop).result()
        log.info(
            "%s: %s%s", "overlay" if view else "metrics", self.label, "" if view else "metrics"
        )
        has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if view and has_screen and sys.stderr.isatty():
            threading.Thread(target=webbrowser.open, args=[self.label], daemon=True).start()

    def write(self, report: Report, picture: SourceFrame | None) -> None:
        if self._viewer:
            self._viewer.sightings.note(report, picture)
        self._state.note(report, picture)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(PAGE / "index.html")
