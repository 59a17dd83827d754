"""Reading on in a thread while the caller works. polars and numpy let go of the GIL, so both get a core."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_ITEMS_AHEAD = 2


def prefetch(items: Iterator[T]) -> Generator[T, None, None]:
    """No item may be None. Once this is closed, nothing is being read."""
    item = next(items, None)  # in this thread: it can take long, and Ctrl-C must stop it at once
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(_ITEMS_AHEAD))
        while item is not None:
            yield item
            coming.append(thread.submit(next, items, None))
            item = coming.popleft().result()
