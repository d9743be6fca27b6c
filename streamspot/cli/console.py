"""Results on stdout, as JSON Lines or for a terminal. Logs and progress on stderr."""

import logging
import sys
from collections.abc import Callable

from tqdm import tqdm

from streamspot import messages
from streamspot.text import printable


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        text = self.format(record) if record.exc_info else printable(record.getMessage())
        tqdm.write(f"streamspot: {level}{text}", sys.stderr)


def show(result: object, readable: Callable[[], list[str]]) -> None:
    if sys.stdout.isatty():
        tqdm.write("\n".join(map(printable, readable())))
    else:
        sys.stdout.buffer.write(messages.encode(result) + b"\n")
    sys.stdout.flush()


def show_message(message: messages.AnyMessage) -> None:
    show(
        message,
        lambda: [f"{message.time:8.2f}s  {message.source}  {message.type:8}  {_detail(message)}"],
    )


def _detail(message: messages.AnyMessage) -> str:
    if isinstance(message, messages.Status):
        return f"{message.state}, {message.processed_fps:g} fps, {message.dropped} dropped"
    if isinstance(message, messages.Frame):
        return " ".join(word.text for word in message.words)
    before = f"{message.previous} -> " if isinstance(message, messages.Changed) else ""
    line = f"  in: {message.line}" if message.line != message.text else ""
    return f"#{message.id} {before}{message.text} ({message.confidence:.0%}){line}"
