"""Blocking work of one device. In the shared pool, a server or folder that hangs would hold up the alarm path."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self, TypeVar

T = TypeVar("T")


class DeviceThreads:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(2, "device")  # for the present, and for history

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False)

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)
