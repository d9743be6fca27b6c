"""Messages for `for`, `async for` and `with`, from anything that can be polled."""

import threading
from collections import deque
from typing import Self

from streamspot.messages import AnyMessage

POLL_SECONDS = 0.1


class MessageIterator:
    def __init__(self) -> None:
        self._ready: deque[AnyMessage] = deque()
        self._polling = threading.RLock()
        self._closed = False

    def _fill(self, ready: deque[AnyMessage], seconds: float) -> bool:
        """Waits up to `seconds` for messages, and adds them. Returns False once none can come."""
        raise NotImplementedError

    def _release(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self._closed = True
        with self._polling:
            self._release()

    def poll(self, seconds: float = POLL_SECONDS) -> list[AnyMessage] | None:
        """The messages that come within `seconds`, perhaps none. None once it is over."""
        if not self._ready and not self._poll(seconds):
            return None
        return [self._ready.popleft() for _ in range(len(self._ready))]

    def _poll(self, seconds: float = POLL_SECONDS) -> bool:
        with self._polling:
            return not self._closed and (self._fill(self._ready, seconds) or bool(self._ready))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> AnyMessage:
        while not self._ready:
            if not self._poll():
                raise StopIteration
        return self._ready.popleft()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> AnyMessage:
        import asyncio

        # Messages wait in `_ready`, so a cancelled wait loses none.
        while not self._ready:
            if not await asyncio.to_thread(self._poll):
                raise StopAsyncIteration
        return self._ready.popleft()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        import asyncio

        await asyncio.to_thread(self.close)
