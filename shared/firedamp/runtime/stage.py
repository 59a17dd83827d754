"""The stage contract.

A stage is deterministic code without I/O or clock. Its results do not depend on how the stream is cut into blocks, on
a restart between two blocks, or on anything later in the stream. Precisely: whatever the cuts, the blocks that it
returns join to the same series, and its other messages are the same and in the same order.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import msgspec

from firedamp.models import Model
from firedamp.schemas.base import Level, Message
from firedamp.site import Site

StateT = TypeVar("StateT", bound=msgspec.Struct)


@dataclass(frozen=True)
class Setup:
    """What a stage is built from. The shadow model is scored beside the one in force, and sounds nothing."""

    site: Site
    model: Model | None = None
    shadow: Model | None = None


class Stage(ABC, Generic[StateT]):
    """Holds only what follows from the setup. All that changes is in the state, which the runner checkpoints."""

    name: ClassVar[str]
    state_type: type[StateT]
    # Raise this when an older release could misread the state. A new field with a default needs no new version.
    state_version: ClassVar[int] = 1
    reads_weights: ClassVar[bool] = False  # else a live runner leaves them out of the setup's models, to save memory

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.site = setup.site

    @abstractmethod
    def start(self) -> StateT:
        """The state before the first message."""

    @abstractmethod
    def step(self, state: StateT, message: Message) -> list[Message]:
        """Change the state in place. A message of a type that the stage has no use for gives nothing."""

    def step_history(self, state: StateT, message: Message) -> list[Message]:
        """As `step`, for a message of a backfill, which must sound nothing."""
        return self.step(state, message)

    def absorb(self, state: StateT, backfill: StateT) -> list[Message]:
        """A backfill of older history has ended, on a state of its own. `state` may learn from that one."""
        return []

    def restate(self, state: StateT, wall_ms: int) -> list[Level]:
        """All that stands, for whoever has missed a change. A live runner asks now and then, after live frames."""
        return []

    @abstractmethod
    def adopt(self, state: StateT, previous: Setup) -> list[Message]:
        """Carry over, in place, a state that was kept under another setup: sensors, limits or models may differ."""
