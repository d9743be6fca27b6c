"""`streamspot run` and `streamspot demo`."""

import logging
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from streamspot.cli.console import logging_in_background
from streamspot.cli.printer import Printer
from streamspot.cli.signals import on_interrupt
from streamspot.heap import share_one_heap
from streamspot.pipeline.config import RUN_KEYS, SOURCE_KEYS, Config, make_config
from streamspot.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)


def run(arguments: Namespace) -> int:
    config = make_config(arguments.sources, arguments.config, **_options(arguments))
    return _run(config, arguments.config)


def demo(arguments: Namespace) -> int:
    from streamspot.demo import render_demo

    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder) / "demo.mp4"
        # A page needs something to show for as long as it is open.
        options = {"unit": "sign"} | _options(arguments)
        config = make_config([clip], **options, realtime=arguments.view, loop=arguments.view)
        log.info("rendering a short drive past some signs")
        render_demo(clip)
        return _run(config)


def _options(arguments: Namespace) -> dict[str, Any]:
    keys = (RUN_KEYS | SOURCE_KEYS) - {"sources"}
    given = vars(arguments).items()
    return {key: value for key, value in given if key in keys and value is not None}


def _run(config: Config, config_file: Path | None = None) -> int:
    share_one_heap()
    sys.setswitchinterval(0.0002)  # or a stage back from the network waits 5 ms for the tracker
    with logging_in_background(), Pipeline(config, config_file) as pipeline:
        printer = Printer(pipeline)
        with on_interrupt(printer.stop), _Progress(pipeline) as progress:
            while (messages := pipeline.poll()) is not None:
                progress.refresh()
                for message in messages:
                    printer.print(message)
    printer.done = True
    return 1 if pipeline.failures else 0


class _Progress:
    """Seconds of video done, out of the total where every source has a known length."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._sources = list(pipeline.health.values())
        self._bar = tqdm(disable=None, leave=False, unit="s", unit_scale=True, delay=0.3)

    def refresh(self) -> None:
        if self._bar.disable:
            return
        lengths = [s.position if s.state == "ended" else s.duration for s in self._sources]
        self._bar.total = None if None in lengths else sum(filter(None, lengths))
        done = sum(min(s.position, s.duration or s.position) for s in self._sources)
        rate = sum(source.processed.per_second() for source in self._sources)
        self._bar.set_postfix_str(f"{rate:.0f} frames/s", refresh=False)
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> "_Progress":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
