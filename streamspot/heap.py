"""Settings of glibc's allocator, for the whole process. Elsewhere they do nothing."""

import ctypes
import platform

# From malloc.h
TRIM_THRESHOLD, TOP_PAD, MMAP_THRESHOLD, MMAP_MAX, ARENA_MAX = -1, -2, -3, -4, -8


def share_one_heap() -> None:
    """With a heap for each thread, each would keep its own freed frames. Those above 720p stay out
    of the heap, where they would leave holes."""
    _set({ARENA_MAX: 1, MMAP_THRESHOLD: 3_000_000, TRIM_THRESHOLD: 8_000_000})


def keep_freed_memory() -> None:
    """Large blocks go back to the system by default, and faulting them in again is slow."""
    _set({TRIM_THRESHOLD: 2**31 - 1, TOP_PAD: 1 << 26, MMAP_MAX: 0})


def _set(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
