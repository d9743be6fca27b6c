"""How the CPU kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def cpu_kernel(fastmath: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Releases the GIL, and is cached on disk: beside the code, or else in the user's cache."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, fastmath=fastmath)(function)
        except RuntimeError:  # neither place can be written
            return njit(nogil=True, fastmath=fastmath)(function)

    return compiled
