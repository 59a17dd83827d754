"""The contract for background work that needs to know which partitions its service's stage holds."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from firedamp.runtime.backend import Backend


class StageProgress(Protocol):
    rewinds: int  # how often the store was found restored, or the topic new. What was sent before may be lost.

    @property
    def partitions(self) -> Collection[int]: ...


@dataclass
class StageTask(ABC):
    backend: Backend
    stage: StageProgress
    deployed_stages: Sequence[str]  # the services whose stages must be running, in this process or another

    async def prepare(self) -> None:  # noqa: B027
        """Called once, before the process takes requests. An outage is ignored."""

    @abstractmethod
    async def run(self) -> None:
        """Called again after an outage. Any other error ends the process."""
