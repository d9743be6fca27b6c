"""A local worker: takes pickled arguments on stdin, and answers on stdout."""

import gc
import os
import pickle
import queue
import sys
import threading
from typing import Any, BinaryIO

from streamspot.errors import StreamspotError, cause_of


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no answer
    gc.set_threshold(20_000)  # as for the command line
    calls: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, calls), daemon=True).start()
    from streamspot.archive.reading import read_file

    while True:
        answer: object
        try:
            answer = read_file(*calls.get())
        except StreamspotError as error:
            answer = error
        except Exception as error:
            answer = StreamspotError(f"a worker failed: {cause_of(error)}")
        pickle.dump(answer, answers)
        answers.flush()


def _listen(pipe: BinaryIO, calls: queue.SimpleQueue[tuple[Any, ...]]) -> None:
    """The pipe closes when the run ends, even by a kill. So no worker outlives it."""
    try:
        while True:
            calls.put(pickle.load(pipe))
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
