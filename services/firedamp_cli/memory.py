"""Keeping the peak memory of a long command down."""

import ctypes
import gc
from contextlib import suppress


def release_free_memory() -> None:
    """Call it before loading a large library. The heap's free pages would otherwise count on top of it."""
    gc.collect()
    with suppress(AttributeError):  # only glibc has this
        ctypes.CDLL(None).malloc_trim(0)
