"""How the CPU kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

BYTES = "Array(u1, 2, 'C', readonly=True)"  # a writable array passes for one too


def cpu_kernel(
    arguments: str | None = None, fastmath: bool = False, brief: bool = False
) -> Callable[[Callable[..., Any]], Any]:
    """Is cached on disk: beside the code, or else in the user's cache. With the types of its
    `arguments`, it is loaded on import, so that no frame waits for it.

    It releases the GIL, unless it is so `brief` that getting it back would take longer.
    """
    signature = arguments and f"({arguments},)"

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(signature, cache=True, nogil=not brief, fastmath=fastmath)(function)
        except RuntimeError:  # neither place can be written
            return njit(signature, nogil=not brief, fastmath=fastmath)(function)

    return compiled
