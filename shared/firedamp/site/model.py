"""A site, as its file describes it."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, PositiveFloat, field_validator, model_validator

from firedamp.site.alarms import AlarmSettings
from firedamp.site.analysis import Detection, NetworkSettings, RiskSettings
from firedamp.site.files import FileSettings
from firedamp.site.forecast import ForecastSettings
from firedamp.site.reports import ReportSettings
from firedamp.site.section import Section, invalid_key, suggest
from firedamp.site.sensor import SUBSYSTEMS, RiskSubsystem, Sensor
from firedamp.site.source import SourceSettings
from firedamp.site.warning import WarningSettings

MAX_SENSORS = 1000
SensorName = Annotated[str, Field(min_length=1, max_length=200)]


class Site(Section):
    site: Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=64)]
    timezone: ZoneInfo
    interval_s: Annotated[float, Field(ge=0.1, le=3600)]
    baseline_s: Annotated[float, Field(gt=0, le=31 * 86_400)]
    silent_after_s: PositiveFloat | None = None
    limits_confirmed: bool = True
    preset: Literal["default", "paper"] = "default"
    sensors: Annotated[dict[SensorName, Sensor], Field(min_length=1, max_length=MAX_SENSORS)]
    airflow: tuple[tuple[str, ...], ...] = ()

    files: FileSettings = FileSettings()
    source: SourceSettings = SourceSettings()
    detection: Detection = Detection()
    risk: RiskSettings = RiskSettings()
    early_warning: WarningSettings = WarningSettings()
    network: NetworkSettings = NetworkSettings()
    forecast: ForecastSettings = ForecastSettings()
    alarms: AlarmSettings = AlarmSettings()
    reports: ReportSettings = ReportSettings()

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.get("preset") != "paper":
            return data
        sections = {name: field.default for name, field in cls.model_fields.items()}
        return data | {
            name: section.PAPER | given
            for name, section in sections.items()
            if isinstance(section, Section) and isinstance(given := data.get(name, {}), dict)
        }

    @field_validator("limits_confirmed")
    @classmethod
    def _refuse_guessed_limits(cls, confirmed: bool) -> bool:
        if not confirmed:
            raise ValueError("the limits in this file were guessed. Check each against the mine's own, then set true.")
        return confirmed

    @model_validator(mode="after")
    def _check_airflow(self) -> Self:
        for chain in self.airflow:
            for name in chain:
                if name not in self.sensors:
                    raise invalid_key("airflow", f"'{name}' is not a sensor. {suggest(name, list(self.sensors))}")
        return self

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        self.source.check_sensors(self.sensors)
        return self

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The order of rows in every block of frames."""
        return tuple(self.sensors)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.sensors)}

    @cached_property
    def targets(self) -> tuple[str, ...]:
        return tuple(name for name, sensor in self.sensors.items() if sensor.target)

    @cached_property
    def risk_subsystems(self) -> tuple[RiskSubsystem, ...]:
        present = {sensor.subsystem for sensor in self.sensors.values()}
        return tuple(name for name in SUBSYSTEMS if name in present)

    @cached_property
    def valid_ranges(self) -> tuple[tuple[float, ...], ...]:
        """The lowest valid value of each sensor, then the highest, then the highest that is no fault code."""
        return tuple(zip(*((*sensor.valid_range, sensor.pure_gas) for sensor in self.sensors.values()), strict=True))

    @cached_property
    def changes_only(self) -> tuple[str, ...]:
        return tuple(name for name, sensor in self.sensors.items() if sensor.changes_only)

    @property
    def interval_ms(self) -> int:
        return round(self.interval_s * 1000)

    @property
    def source_silent_after_ms(self) -> int:
        return round((self.silent_after_s or max(60, 4 * self.interval_s)) * 1000)

    def silent_after_ms(self, name: str) -> int:
        own_s = self.sensors[name].silent_after_s
        return round(own_s * 1000) if own_s else self.source_silent_after_ms

    def max_gap_ms(self, name: str | None = None) -> int:
        """The longest wait between two readings that is no break, with a margin for a batch that is a little late."""
        return (self.silent_after_ms(name) if name else self.source_silent_after_ms) * 5 // 4

    def holds_for_ms(self, name: str) -> int | None:
        """How long a reading stands without another. None if it is for as long as its source vouches for it."""
        sensor = self.sensors[name]
        return None if sensor.changes_only and not sensor.silent_after_s else self.silent_after_ms(name)

    def upstream_of(self, name: str) -> tuple[str, ...]:
        """Every sensor whose air reaches this one, nearest first."""
        reached = [name]
        for sensor in reached:
            before = (chain[chain.index(sensor) - 1] for chain in self.airflow if sensor in chain[1:])
            reached.extend(other for other in before if other not in reached)
        return tuple(reached[1:])
