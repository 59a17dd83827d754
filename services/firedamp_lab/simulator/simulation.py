"""The simulated mine as frames, with the true cause of each event."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from firedamp.schemas.detections import Event
from firedamp.schemas.frames import Frames
from firedamp.series.events import EventFinder
from firedamp.series.spans import SpanTracker
from firedamp.site import parse_site
from firedamp_ingest.cleaning.quality import clean_frames
from firedamp_lab.simulator.meters import Meters
from firedamp_lab.simulator.mine import CO_METER, Mine, Truth
from firedamp_lab.simulator.plan import DAY_S, DEFAULT_START_MS, Kind, Plan, draw_plan

_BLOCK_S = DAY_S // 2
_CO_SENSOR = "{subsystem: atmosphere, gas: co, location: Return gate, unit: ppm, resolution: 1, warning: 26}"


@dataclass(frozen=True)
class TrueEvent:
    """The cause is whatever added most gas at the first meter to reach its limit, when it did."""

    event: Event
    cause: Kind

    @property
    def has_precursor(self) -> bool:
        return self.cause not in ("outburst", "gas_test")


class Simulation:
    def __init__(self, seconds: int, seed: int, start_ms: int, plan: Plan) -> None:
        self._seconds, self._seed, self._start_ms, self.plan = seconds, seed, start_ms, plan
        self.site_text = (files(__package__) / "site.yaml").read_text(encoding="utf-8")
        if any(it.kind == "heating" for it in plan):
            self.site_text = self.site_text.replace("\nairflow:", f"\n  {CO_METER}: {_CO_SENSOR}\nairflow:")
        self.site = parse_site(self.site_text)
        self.events: list[TrueEvent] = []  # filled as the blocks are read

    def blocks(self) -> Iterator[Frames]:
        mine, meters = Mine(self.plan, self._seed), Meters(self.site, self.plan, self._seed)
        finder, spans = EventFinder(self.site), SpanTracker()
        causes: dict[str, Kind] = {}
        self.events = []
        for start_s in range(0, self._seconds, _BLOCK_S):
            end_s = min(start_s + _BLOCK_S, self._seconds)
            truth, times_s = mine.between(start_s, end_s), np.arange(start_s, end_s)
            frames = clean_frames(
                self.site, self._start_ms + 1000 * times_s, meters.read(times_s.astype(float), truth.values)
            )
            for _, event in finder.detect(spans, frames) + (finder.finish(spans) if end_s == self._seconds else []):
                if event.event_id not in causes:
                    causes[event.event_id] = self._cause(event, truth, start_s)
                if not event.ongoing:
                    self.events.append(TrueEvent(event, causes[event.event_id]))
            yield frames

    def _cause(self, event: Event, truth: Truth, block_start_s: int) -> Kind:
        at_s, sensor = (event.start_ms - self._start_ms) // 1000, event.sensors[0]
        tests = (it for it in self.plan if it.kind == "gas_test" and it.sensor == sensor)
        if any(0 <= at_s - test.start_s <= test.duration_s for test in tests):
            return "gas_test"
        added = truth.gas_by_cause[sensor]
        return max(added, key=lambda kind: added[kind][at_s - block_start_s])


def simulate(days: float, seed: int, start_ms: int = DEFAULT_START_MS, plan: Plan | None = None) -> Simulation:
    """Without a plan, one is drawn from the seed."""
    return Simulation(round(days * DAY_S), seed, start_ms, draw_plan(days, seed, start_ms) if plan is None else plan)
