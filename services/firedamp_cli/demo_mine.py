"""The demo's live mine: some hours of history, a build-up about a minute in, then whatever its plan brings."""

import asyncio
from collections.abc import Iterator

import numpy as np

from firedamp.clock import now_ms
from firedamp.runtime.backend import Backend
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames
from firedamp_ingest.intake.pieces import pieces
from firedamp_lab.simulator import Simulation, draw_plan, simulate
from firedamp_lab.simulator.plan import build_up, calm_around
from firedamp_reporting_api.store.forecasts import latest_forecast
from firedamp_reporting_api.store.readings import latest_readings
from firedamp_reporting_api.store.risk import latest_risk

SEED = 6
HISTORY_S = 8 * 3600
LONGEST_DAYS = 30

_LAST_PART_MS = 300_000


class DemoMine:
    def __init__(self) -> None:
        self._start_ms = 0
        self._sent_ms = 0
        self._usual = calm_around(draw_plan(LONGEST_DAYS, SEED), HISTORY_S)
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
        planted = build_up(build_up_s) if build_up_s else ()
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
