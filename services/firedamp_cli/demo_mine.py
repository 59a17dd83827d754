"""The demo's live mine: some hours of history, a build-up about a minute in, then whatever its plan brings."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from firedamp.clock import now_ms
from firedamp.runtime.backend import Backend
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames
from firedamp_ingest.intake.pieces import pieces
from firedamp_lab.simulator import Disturbance, Simulation, draw_plan, simulate
from firedamp_reporting_api.store.forecasts import latest_forecast
from firedamp_reporting_api.store.readings import latest_readings
from firedamp_reporting_api.store.risk import latest_risk

SEED = 6
HISTORY_S = 8 * 3600
LONGEST_DAYS = 30

_CALM_S = 2400  # before and after the build-up, so that nothing else is mixed up in it
_LAST_PART_MS = 300_000
_BUILD_UP = (Disturbance("cutting", -140, 300, 7), Disturbance("ventilation_fault", -40, 240, 0.4))


class DemoMine:
    def __init__(self) -> None:
        self._start_ms = 0
        self._sent_ms = 0
        self._usual = tuple(
            it
            for it in draw_plan(LONGEST_DAYS, SEED)
            if it.start_s + it.duration_s < HISTORY_S - _CALM_S or it.start_s > HISTORY_S + _CALM_S
        )
        self._simulation = self.simulate()
        self.site, self.site_text = self._simulation.site, self._simulation.site_text

    async def load_history(self, backend: Backend) -> None:
        """The build-up is placed once most of it is in, so that it starts on time on a slow machine too."""
        self._start_ms = (now_ms() // 1000 - HISTORY_S) * 1000
        await self._backfill(backend, self.simulate(), now_ms() - _LAST_PART_MS)
        self._simulation = self.simulate(build_up_s=(now_ms() - self._start_ms) // 1000)
        await self._backfill(backend, self._simulation, now_ms())

    async def go_live(self, backend: Backend) -> None:
        for frames in self._unsent(self._simulation):
            while self._sent_ms < frames.times_ms[-1]:
                await self._send(backend, frames, now_ms(), backfill=False)
                await asyncio.sleep(1 - now_ms() % 1000 / 1000)

    def simulate(self, build_up_s: int | None = None) -> Simulation:
        planted = [replace(it, start_s=build_up_s + it.start_s) for it in _BUILD_UP] if build_up_s else []
        return simulate(LONGEST_DAYS, SEED, self._start_ms, (*self._usual, *planted))

    def _unsent(self, simulation: Simulation) -> Iterator[Frames]:
        return (frames for frames in simulation.blocks() if frames.times_ms[-1] > self._sent_ms)

    async def _backfill(self, backend: Backend, simulation: Simulation, until_ms: int) -> None:
        for frames in self._unsent(simulation):
            await self._send(backend, frames, until_ms, backfill=True)
            if frames.times_ms[-1] >= until_ms:
                break
        while not await asyncio.to_thread(self._stages_have_caught_up, backend):
            await asyncio.sleep(0.2)

    async def _send(self, backend: Backend, frames: Frames, until_ms: int, backfill: bool) -> None:
        due = take(frames, slice(*np.searchsorted(frames.times_ms, [self._sent_ms, until_ms], "right")))
        for piece in pieces(self.site, due.times_ms, due.values, due.quality, now_ms(), backfill):
            await backend.submit(self.site.site, piece)
            self._sent_ms = int(piece.times_ms[-1])

    def _stages_have_caught_up(self, backend: Backend) -> bool:
        name = self.site.site
        with backend.engine.connect() as connection:
            newest = [
                latest_risk(connection, name),
                latest_forecast(connection, name).get(self.site.targets[0]),
                latest_readings(connection, name).get(self.site.targets[0]),
            ]
        return all(result and self._sent_ms - result.time_ms < 90_000 for result in newest)
