"""How the CPU kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def cpu_kernel(fastmath: bool = False, brief: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Is cached on disk: beside the code, or else in the user's cache.

    It releases the GIL, unless it is so `brief` that getting it back would take longer.
    """

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=not brief, fastmath=fastmath)(function)
        except RuntimeError:  # neither place can be written
            return njit(nogil=not brief, fastmath=fastmath)(function)

    return compiled
