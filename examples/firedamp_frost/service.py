"""An example of a stage: it raises a system alarm while a thermometer says that the intake may freeze."""

import msgspec

from firedamp.runtime.service import Service
from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.alarms import SystemCondition
from firedamp.schemas.base import Message
from firedamp.schemas.frames import Frames

THERMOMETER = "INTAKE_TEMPERATURE"


class State(msgspec.Struct):
    freezing: bool = False


class FrostWatch(Stage[State]):
    name = "frost-watch"
    state_type = State

    def start(self) -> State:
        return State()

    def step(self, state: State, message: Message) -> list[Message]:
        if not isinstance(message, Frames) or THERMOMETER not in self.site.rows:
            return []
        row, outputs = self.site.rows[THERMOMETER], list[Message]()
        usable = message.usable[row]
        for time_ms, celsius in zip(message.times_ms[usable], message.values[row, usable], strict=True):
            if (celsius <= 0) != state.freezing:
                state.freezing = not state.freezing
                what = "The intake may freeze"
                outputs.append(SystemCondition(key="frost", active=state.freezing, what=what, wall_ms=int(time_ms)))
        return outputs

    def adopt(self, state: State, previous: Setup) -> list[Message]:
        return []


SERVICE = Service(FrostWatch.name, FrostWatch)
