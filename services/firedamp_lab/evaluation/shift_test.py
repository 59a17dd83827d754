"""How often causes and links name sensors that were shifted in time, and so can have nothing to do with the gas."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from firedamp.runtime.stage import Setup
from firedamp.schemas.base import Message
from firedamp.schemas.blocks import join, take
from firedamp.schemas.control import EndOfStream
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.networks import Network
from firedamp.series.causes.roles import Role, role_of
from firedamp.site import Site
from firedamp_dependency_analyzer.stage import DependencyAnalyzer
from firedamp_lab.evaluation.tables import Column, ResultTable
from firedamp_presentation.wording import counted, percent

TABLE = "shift-test"
_SHIFTS_H = (5, 11)  # neither is a whole number of working shifts
_STAGGER_MS, _STAGGERED = 23 * 60_000, 8  # so that shifted sensors part from each other too
_GROUPS: dict[Role | None, str] = {
    "cutting": "Cutting",
    "air": "Air",
    "pressure": "Barometers",
    "drainage": "Drainage",
    "gas": "Other methane meters",
    None: "All others",
}


class _Delay:
    """Gives each sensor but the targets the reading that it had some hours before."""

    def __init__(self, site: Site, hours: int) -> None:
        self._site, self._kept = site, list[Frames]()
        others = [row for row, name in enumerate(site.names) if name not in site.targets]
        self._delays_ms = {row: hours * 3_600_000 + n % _STAGGERED * _STAGGER_MS for n, row in enumerate(others)}
        self.longest_ms = max(self._delays_ms.values(), default=0)

    def apply(self, frames: Frames) -> Frames:
        known = join([*self._kept, frames])
        values, quality = frames.values.copy(), frames.quality.copy()
        for row, delay_ms in self._delays_ms.items():
            # Each reading goes to the first frame that is due, so none is lost where sensors report at their own times.
            (read,) = (known.quality[row] != Quality.MISSING.value).nonzero()
            due_ms = known.times_ms[read] + delay_ms
            columns = frames.times_ms.searchsorted(due_ms)
            inside = (due_ms > known.times_ms[max(0, len(known) - len(frames) - 1)]) & (columns < len(frames))
            values[row], quality[row] = np.nan, Quality.MISSING.value
            values[row, columns[inside]] = known.values[row, read[inside]]
            quality[row, columns[inside]] = known.quality[row, read[inside]]
        self._kept = [take(known, known.times_ms > known.times_ms[-1] - self.longest_ms - 1)]
        return replace(frames, values=values, quality=quality)


class _Tally:
    """One run of the dependency analyzer."""

    def __init__(self, site: Site, delay: _Delay | None) -> None:
        self._site, self._delay, self._analyzer = site, delay, DependencyAnalyzer(Setup(site))
        self._state = self._analyzer.start()
        self._from_ms: int | None = None
        self.events = 0
        self.named: Counter[Role | None] = Counter()
        self.named_or_linked: Counter[Role | None] = Counter()

    def step(self, message: Message) -> None:
        if isinstance(message, Frames) and self._delay:
            self._from_ms = self._from_ms or int(message.times_ms[0]) + self._delay.longest_ms
            message = self._delay.apply(message)
        for network in self._analyzer.step(self._state, message):
            if isinstance(network, Network) and network.start_ms >= (self._from_ms or network.start_ms):
                named = {cause.sensor for cause in network.causes if cause.sensor}
                linked = {edge.source for edge in network.edges if edge.target in self._site.targets}
                self.events += 1
                self.named.update(self._roles(named))
                self.named_or_linked.update(self._roles(named | linked))

    def _roles(self, names: set[str]) -> set[Role | None]:
        return {role_of(self._site.sensors[name]) for name in names.difference(self._site.targets)}


def shift_test(blocks: Iterable[Frames], site: Site) -> ResultTable:
    recorded, *shifted = runs = [_Tally(site, None), *(_Tally(site, _Delay(site, hours)) for hours in _SHIFTS_H)]
    for message in _with_end(blocks):
        for run in runs:
            run.step(message)
    present = {role_of(sensor) for sensor in site.sensors.values() if not sensor.target}
    trials = sum(run.events for run in shifted)
    rows = [
        (
            name,
            recorded.named[role] / recorded.events,
            recorded.named_or_linked[role] / recorded.events,
            sum(run.named[role] for run in shifted) / trials,
            sum(run.named_or_linked[role] for run in shifted) / trials,
        )
        for role, name in _GROUPS.items()
        if role in present and trials
    ]
    columns = [
        Column("sensors", "Sensors"),
        Column("named", "Named as a cause", ".2f"),
        Column("named_or_linked", "Named or linked", ".2f"),
        Column("shifted_named", "Shifted: named", ".2f"),
        Column("shifted_named_or_linked", "Shifted: named or linked", ".2f"),
    ]
    note = (
        f"Shares of {counted(recorded.events, 'event')} as recorded, and of {trials:,} over two runs in which every "
        f"sensor but the targets is delayed by at least {_SHIFTS_H[0]} and {_SHIFTS_H[1]} hours. Whatever is said of a "
        "shifted sensor is chance."
    )
    return ResultTable(TABLE, "The shift test of causes", columns, rows, note)


def shift_test_sentence(table: ResultTable) -> str:
    if not table.rows:
        return "The shift test of causes needs a sensor beside the targets, and an event after the first eight hours."
    shares = (f"{name.lower()} {percent(real)}, shifted {percent(shifted)}" for name, _, real, _, shifted in table.rows)
    return f"Shift test, as the share of events in which sensors were named or linked: {'; '.join(shares)}."


def _with_end(blocks: Iterable[Frames]) -> Iterator[Message]:
    yield from filter(len, blocks)
    yield EndOfStream()
