"""A site, as its file describes it."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    Field,
    PositiveFloat,
    SerializerFunctionWrapHandler,
    field_serializer,
    field_validator,
    model_validator,
)

from firedamp.site.alarms import AlarmSettings
from firedamp.site.analysis import Detection, NetworkSettings, RiskSettings
from firedamp.site.derived import Derived
from firedamp.site.files import FileSettings
from firedamp.site.forecast import ForecastSettings
from firedamp.site.languages import LanguageSetting
from firedamp.site.reports import ReportSettings
from firedamp.site.rules import MAX_RULES, Rule, check_rules
from firedamp.site.section import Section, invalid_key, suggest
from firedamp.site.sensor import SUBSYSTEMS, RiskSubsystem, Sensor
from firedamp.site.source import SourceSettings
from firedamp.site.warning import WarningSettings

MAX_SENSORS = 1000
SensorName = Annotated[str, Field(min_length=1, max_length=200)]


class Site(Section):
    site: Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=64)]
    timezone: ZoneInfo
    language: LanguageSetting = "en"
    interval_s: Annotated[float, Field(ge=0.1, le=3600)]
    baseline_s: Annotated[float, Field(gt=0, le=31 * 86_400)]
    silent_after_s: PositiveFloat | None = None
    limits_confirmed: bool = True
    preset: Literal["default", "paper"] = "default"
    # Once the file is checked, the derived sensors follow the measured ones here.
    sensors: Annotated[dict[SensorName, Sensor], Field(min_length=1, max_length=MAX_SENSORS)]
    airflow: tuple[tuple[str, ...], ...] = ()
    derived: dict[SensorName, Derived] = {}  # noqa: RUF012
    rules: Annotated[tuple[Rule, ...], Field(max_length=MAX_RULES)] = ()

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

    @model_validator(mode="after")
    def _add_derived(self) -> Self:
        """This comes last, so that airflow and sources can name only meters."""
        for name, sensor in self.sensors.items():
            if sensor.subsystem == "derived":
                raise invalid_key(("sensors", name, "subsystem"), "a derived sensor belongs in the section 'derived'.")
        for name, derived in self.derived.items():
            if name in self.sensors:
                raise invalid_key(("derived", name), "a sensor already has this name.")
            if name == "time":
                raise invalid_key(("derived", name), "this is the name of the time column in results.")
            self.sensors[name] = derived.sensor
        if len(self.sensors) > MAX_SENSORS:
            raise invalid_key("derived", f"with these, the site has more than {MAX_SENSORS:,} sensors.")
        for name, derived in self.derived.items():
            derived.check_inputs(name, self.sensors, self.derived)
        check_rules(self.rules, self.sensors, self.interval_s)
        return self

    @field_serializer("sensors", mode="wrap")
    def _as_in_the_file(self, sensors: dict[str, Sensor], serialize: SerializerFunctionWrapHandler) -> Any:
        return serialize({name: sensor for name, sensor in sensors.items() if name not in self.derived})

    @property
    def measured(self) -> "Site":
        """The site as its sources see it, without derived sensors. Each meter keeps its row."""
        return self.only(name for name in self.sensors if name not in self.derived) if self.derived else self

    def only(self, names: Iterable[str]) -> "Site":
        """With just these sensors, each as if it were a meter, and no rules."""
        sensors = {name: self.sensors[name] for name in names}
        for name in sensors.keys() & self.derived:
            sensors[name] = sensors[name].model_copy(update={"silent_after_s": self.silent_after_ms(name) / 1000})
        keys = {key: getattr(self, key) for key in Site.model_fields}
        keys.update(sensors=sensors, derived={}, rules=())
        return Site.model_construct(**keys)

    def meters_behind(self, name: str) -> tuple[str, ...]:
        """The meters on which a sensor's readings rest. For a meter, that is itself."""
        if name not in self.derived:
            return (name,)
        return tuple(
            dict.fromkeys(it for each in self.derived[name].inputs.values() for it in self.meters_behind(each))
        )

    @cached_property
    def derived_inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(meter for name in self.derived for meter in self.meters_behind(name)))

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
        if name in self.derived:
            return min(map(self.silent_after_ms, self.meters_behind(name)))
        own_s = self.sensors[name].silent_after_s
        return round(own_s * 1000) if own_s else self.source_silent_after_ms

    def max_gap_ms(self, name: str | None = None) -> int:
        """The longest wait between two readings that is no break, with a margin for a batch that is a little late."""
        return (self.silent_after_ms(name) if name else self.source_silent_after_ms) * 5 // 4

    def holds_for_ms(self, name: str) -> int | None:
        """How long a reading stands without another. None if it is for as long as its source vouches for it."""
        sensor = self.sensors[name]
        return None if sensor.changes_only and not sensor.silent_after_s else self.silent_after_ms(name)

    def in_same_airway(self, one: str, other: str) -> bool:
        """Whether the airflow puts either of the two upstream of the other."""
        return one in self.upstream_of(other) or other in self.upstream_of(one)

    def upstream_of(self, name: str) -> tuple[str, ...]:
        """Every sensor whose air reaches this one, nearest first."""
        reached = [name]
        for sensor in reached:
            before = (chain[chain.index(sensor) - 1] for chain in self.airflow if sensor in chain[1:])
            reached.extend(other for other in before if other not in reached)
        return tuple(reached[1:])
