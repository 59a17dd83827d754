"""All that a site's grade rests on, read with the same few queries for one site or for hundreds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from firedamp.schemas.alarms import Alarm
from firedamp.schemas.base import LONG_AGO_MS, Message
from firedamp.schemas.codec import decode
from firedamp.schemas.control import SourceHealth
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.risk import EarlyWarning
from firedamp.site import Site
from firedamp.store.alarms import OPEN_STATES, alarm_of, alarms, latest_forecast_grades
from firedamp.store.conditions import current_conditions
from firedamp.store.history.grid import Grid
from firedamp.store.history.head import Latest, latest_of
from firedamp.store.meters import WHOLE_FACE, MeterChange, out_of_service
from firedamp.store.progress import Cursor, all_cursors, checkpoints
from firedamp.store.readings import READINGS


@dataclass
class Facts:
    site: Site
    last_frame_ms: int = LONG_AGO_MS
    latest: dict[str, Latest] = field(default_factory=dict)
    limits: list[LimitState] = field(default_factory=list)  # those that stand
    health: dict[str, SensorHealth] = field(default_factory=dict)
    source: SourceHealth | None = None
    early_warnings: list[EarlyWarning] = field(default_factory=list)  # those that are on
    forecasts: dict[str, ForecastGrade] = field(default_factory=dict)
    out_of_service: dict[str, MeterChange] = field(default_factory=dict)
    alarms: list[Alarm] = field(default_factory=list)  # those that are not back to normal
    stages: Mapping[str, Cursor] = field(default_factory=dict)

    @property
    def closed(self) -> bool:
        return WHOLE_FACE in self.out_of_service

    def note(self, condition: Message) -> None:
        match condition:
            case LimitState() if condition.severity and condition.sensor in self.site.sensors:
                self.limits.append(condition)
            case EarlyWarning(active=True) if condition.sensor in self.site.targets:
                self.early_warnings.append(condition)
            case SensorHealth():
                self.health[condition.sensor] = condition
            case SourceHealth():
                self.source = condition


def gather_facts(connection: Connection, sites: Sequence[Site]) -> list[Facts]:
    facts = {site.site: Facts(site) for site in sites}
    names = list(facts)
    # Readings first: whatever is concluded from them can only be newer.
    for row in connection.execute(select(READINGS.heads).where(READINGS.heads.c.site.in_(names))):
        head = Grid.unpack(row.grid)
        facts[row.site].last_frame_ms, facts[row.site].latest = int(head.times_ms[-1]), latest_of(head)
    kinds = LimitState, SensorHealth, SourceHealth, EarlyWarning
    for name, conditions in current_conditions(connection, names, *kinds).items():
        for condition in conditions:
            facts[name].note(condition)
    for row in connection.execute(select(latest_forecast_grades).where(latest_forecast_grades.c.site.in_(names))):
        facts[row.site].forecasts[row.sensor] = decode(row.body, ForecastGrade)
    for row in connection.execute(select(alarms).where(alarms.c.site.in_(names), alarms.c.state.in_(OPEN_STATES))):
        facts[row.site].alarms.append(alarm_of(row))
    for name, outages in out_of_service(connection, names).items():
        facts[name].out_of_service = outages
    _add_stages(connection, facts)
    return list(facts.values())


def _add_stages(connection: Connection, facts: Mapping[str, Facts]) -> None:
    by_partition: dict[int, dict[str, Cursor]] = {}
    for cursor in all_cursors(connection):
        by_partition.setdefault(cursor.partition, {})[cursor.service] = cursor
    partitions = select(checkpoints.c.site, checkpoints.c.partition).where(checkpoints.c.site.in_(list(facts)))
    for site, partition in connection.execute(partitions.distinct()):
        facts[site].stages = by_partition.get(partition, {})
