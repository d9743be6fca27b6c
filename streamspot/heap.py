"""Settings of glibc's allocator, for the whole process. Elsewhere they do nothing."""

import ctypes
import platform

TRIM_THRESHOLD, TOP_PAD, MMAP_MAX, ARENA_MAX = -1, -2, -4, -8  # from malloc.h


def share_one_heap() -> None:
    """With a heap for each thread, each would keep its own freed frames."""
    _set({ARENA_MAX: 1})


def keep_freed_memory() -> None:
    """Large blocks go back to the system by default, and faulting them in again is slow."""
    _set({TRIM_THRESHOLD: 2**31 - 1, TOP_PAD: 1 << 26, MMAP_MAX: 0})


def _set(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
