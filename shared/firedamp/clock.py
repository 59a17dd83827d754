"""The wall clock, for all that is not a stage."""

import time


def now_ms() -> int:
    return time.time_ns() // 1_000_000
