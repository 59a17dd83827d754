"""The service's one stage: the forecasts of the next minutes, and the outlook for the next shift."""

import msgspec

from firedamp.runtime.stage import Setup
from firedamp.schemas.base import Message
from firedamp_forecaster.outlook.stage import OutlookState, ShiftOutlook
from firedamp_forecaster.stage import Forecaster, ForecasterState


class ServiceState(ForecasterState, kw_only=True):
    outlook: OutlookState | None = None  # none in what 0.2.0 stored


class ForecastsAndOutlook(Forecaster):
    state_type = ServiceState

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._outlook = ShiftOutlook(setup)

    def start(self) -> ServiceState:
        return ServiceState(**msgspec.structs.asdict(super().start()))

    def step(self, state: ForecasterState, message: Message) -> list[Message]:
        return [*super().step(state, message), *self._outlook.step(self._outlook_of(state), message)]

    def step_history(self, state: ForecasterState, message: Message) -> list[Message]:
        return [*super().step(state, message), *self._outlook.step_history(self._outlook_of(state), message)]

    def absorb(self, state: ForecasterState, backfill: ForecasterState) -> list[Message]:
        return self._outlook.absorb(self._outlook_of(state), self._outlook_of(backfill))

    def adopt(self, state: ForecasterState, previous: Setup) -> list[Message]:
        assert isinstance(state, ServiceState)
        revised = self._outlook.adopt(state.outlook, previous) if state.outlook else []
        return [*super().adopt(state, previous), *revised]

    def _outlook_of(self, state: ForecasterState) -> OutlookState:
        assert isinstance(state, ServiceState)
        state.outlook = state.outlook or self._outlook.start()
        return state.outlook
