"""Reading on in a thread while the caller works. polars and numpy let go of the GIL, so both get a core."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_ITEMS_AHEAD = 2


def ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """No item may be None. Once this is closed, nothing is being read."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(_ITEMS_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item
