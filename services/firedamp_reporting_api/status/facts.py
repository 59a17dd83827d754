"""All that a site's grade rests on, read with the same few queries for one site or for hundreds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from firedamp.alarms.out_of_service import WHOLE_FACE
from firedamp.schemas.alarms import Alarm, SystemCondition
from firedamp.schemas.base import LONG_AGO_MS, Message
from firedamp.schemas.codec import decode
from firedamp.schemas.control import SourceHealth
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.present import PROMPT_MS, LastReading, PresentState
from firedamp.schemas.risk import EarlyWarning
from firedamp.site import Site
from firedamp.store.alarms import OPEN_STATES, alarm_of
from firedamp.store.history.block import SeriesBlock
from firedamp.store.history.head import LatestReading
from firedamp.store.meters import MeterChange, out_of_service
from firedamp.store.progress import Cursor, all_cursors
from firedamp.store.tables import READINGS, alarms, checkpoints, latest_forecast_grades
from firedamp_reporting_api.store.conditions import current_conditions
from firedamp_reporting_api.store.readings import _latest_of
from firedamp_reporting_api.store.setups import retired_targets


@dataclass
class SiteFacts:
    site: Site
    latest: dict[str, LastReading] = field(default_factory=dict)
    limits: list[LimitState] = field(default_factory=list)  # those that stand
    health: dict[str, SensorHealth] = field(default_factory=dict)  # of the sensors that are not well
    source: SourceHealth | None = None
    troubles: Sequence[SystemCondition] = ()
    early_warnings: list[EarlyWarning] = field(default_factory=list)  # those that are on
    forecasts: dict[str, ForecastGrade] = field(default_factory=dict)
    out_of_service: dict[str, MeterChange] = field(default_factory=dict)
    alarms: list[Alarm] = field(default_factory=list)  # those that are not back to normal
    stages: Mapping[str, Cursor] = field(default_factory=dict)
    retired_targets: Sequence[str] = ()  # only if the site has none left
    watermark_ms: int = LONG_AGO_MS  # when `latest` was restated

    @property
    def closed(self) -> bool:
        return WHOLE_FACE in self.out_of_service

    @property
    def last_reading_ms(self) -> int | None:
        return max((reading.time_ms for reading in self.latest.values()), default=None)

    def note(self, condition: Message) -> None:
        match condition:
            case PresentState():
                self.latest, self.watermark_ms = dict(condition.readings), condition.watermark_ms or LONG_AGO_MS
                self.limits = [limit for limit in condition.limits if limit.sensor in self.site.sensors]
                self.health = {fault.sensor: fault for fault in condition.faults}
                self.source, self.troubles = condition.source, condition.troubles
            case EarlyWarning(active=True) if condition.sensor in self.site.targets:
                self.early_warnings.append(condition)

    def note_stored(self, stored: Mapping[str, LatestReading], now_ms: int) -> None:
        """While readings are stored as they come, ingest restates them only now and then."""
        for name, (time_ms, value, quality, *_) in stored.items():
            restated = self.latest.get(name)
            if name in self.site.sensors and (not restated or time_ms > max(restated.time_ms, self.watermark_ms)):
                # A time ahead of ours came under a wrong clock, so it cannot tell how old the reading is.
                fresh_until_ms = time_ms + self.site.silent_after_ms(name) if time_ms <= now_ms + PROMPT_MS else 0
                if fresh_until_ms or not restated:
                    self.latest[name] = LastReading(value, quality, min(time_ms, now_ms), fresh_until_ms)


def suspect_meters(alarms: Iterable[Alarm]) -> dict[str, Alarm]:
    return {alarm.sensor: alarm for alarm in alarms if alarm.kind == "suspect_meter" and alarm.active and alarm.sensor}


def read_facts(connection: Connection, sites: Sequence[Site], now_ms: int) -> list[SiteFacts]:
    facts = {site.site: SiteFacts(site) for site in sites}
    names = list(facts)
    # Readings first: whatever is concluded from them can only be newer.
    heads = connection.execute(select(READINGS.heads).where(READINGS.heads.c.site.in_(names))).all()
    for name, conditions in current_conditions(connection, names, PresentState, EarlyWarning).items():
        for condition in conditions:
            facts[name].note(condition)
    for row in heads:
        facts[row.site].note_stored(_latest_of(SeriesBlock.unpack(row.grid)), now_ms)
    for row in connection.execute(select(latest_forecast_grades).where(latest_forecast_grades.c.site.in_(names))):
        facts[row.site].forecasts[row.sensor] = decode(row.body, ForecastGrade)
    for row in connection.execute(select(alarms).where(alarms.c.site.in_(names), alarms.c.state.in_(OPEN_STATES))):
        facts[row.site].alarms.append(alarm_of(row))
    for name, outages in out_of_service(connection, names).items():
        facts[name].out_of_service = outages
    for name, targets in retired_targets(connection, [site for site in sites if not site.targets]).items():
        facts[name].retired_targets = targets
    _add_stages(connection, facts)
    return list(facts.values())


def _add_stages(connection: Connection, facts: Mapping[str, SiteFacts]) -> None:
    by_partition: dict[int, dict[str, Cursor]] = {}
    for cursor in all_cursors(connection):
        by_partition.setdefault(cursor.partition, {})[cursor.service] = cursor
    partitions = select(checkpoints.c.site, checkpoints.c.partition).where(checkpoints.c.site.in_(list(facts)))
    for site, partition in connection.execute(partitions.distinct()):
        facts[site].stages = by_partition.get(partition, {})
