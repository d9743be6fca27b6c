"""`streamspot.watch`: the whole pipeline, in this process."""

import weakref
from collections import deque
from pathlib import Path
from typing import Any

from streamspot.errors import StreamspotError
from streamspot.messages import AnyMessage
from streamspot.outputs.iteration import MessageIterator
from streamspot.pipeline.config import Source, make_config
from streamspot.pipeline.pipeline import Pipeline


def watch(*sources: Source, config: str | Path | None = None, **options: Any) -> "Watch":
    """The events of files, URLs or cameras, for `for` or `async for`.

    `options` are the keys of a config file, such as `frames=True` or `record="out.mp4"`.
    If a source or an output failed, the loop raises StreamspotError after the last event.
    """
    return Watch(Pipeline(make_config(sources, config, **options)))


class Watch(MessageIterator):
    """The stages' threads keep a pipeline alive, so this handle stops it when it is dropped."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__()
        self._pipeline = pipeline
        self._finalize = weakref.finalize(self, pipeline.close)

    def stop(self) -> None:
        """Ends the sources. The loop goes on until every word has had its `lost`."""
        self._pipeline.stop()

    def _fill(self, ready: deque[AnyMessage], seconds: float) -> bool:
        messages = self._pipeline.poll(seconds)
        if messages is None and self._pipeline.failures:
            raise StreamspotError("; ".join(self._pipeline.failures))
        ready.extend(messages or ())
        return messages is not None

    def _release(self) -> None:
        self._finalize()
