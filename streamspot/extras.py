"""Says what to install when a feature's libraries are missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from streamspot.errors import StreamspotError

OPTIONAL = {"torch", "torchvision", "motmetrics", "numba_cuda", "ray"}


def install_help(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` in the streamspot folder'


@contextmanager
def needing(extra: str, purpose: str) -> Iterator[None]:
    """Goes around the imports of a feature that this extra provides for."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        raise StreamspotError(f"{purpose} needs {error.name}; {install_help(extra)}") from None
