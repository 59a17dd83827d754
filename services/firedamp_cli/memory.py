"""Settings of glibc's allocator that keep a process small. Elsewhere they do nothing."""

import ctypes
from contextlib import suppress

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8  # from malloc.h
_LARGE_ARRAY_BYTES = 2**20


def share_one_heap() -> None:
    """Else every thread has a heap of its own, which stays as large as the largest job that it ever ran."""
    _mallopt(_M_ARENA_MAX, 1)


def trade_time_for_memory() -> None:
    """Large arrays go back to the system as soon as they are freed. Call it before any thread starts."""
    share_one_heap()
    _mallopt(_M_MMAP_THRESHOLD, _LARGE_ARRAY_BYTES)


def _mallopt(setting: int, value: int) -> None:
    with suppress(AttributeError, TypeError):
        ctypes.CDLL(None).mallopt(setting, value)
