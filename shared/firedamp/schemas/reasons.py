"""Reason codes: what a stage found, as a code with parameters, of which a sentence can be made in any language.

A code travels beside the English that was made of it, in a field whose name ends in `_code` or `_codes`. A reader that
does not know a code, or finds none, shows the English. A released code never changes its name or its parameters.

To add a code, add a line here, and its sentence to the presentation package's `english.py` and catalogues.
"""

# ruff: noqa: PIE796

from enum import Enum
from typing import Any, Self

import msgspec

from firedamp.schemas.codec import encode


class Reason(msgspec.Struct, frozen=True):
    """A code, and parameters that are text, numbers, lists of names, quantities or another reason."""

    code: str  # not an enumeration, so that a later release can add one
    params: dict[str, Any] = msgspec.field(default_factory=dict)

    def __hash__(self) -> int:
        return hash(self.code)

    def __str__(self) -> str:
        """For whoever has no sentence for it: 'Service down (service: ingest)'."""
        details = ", ".join(f"{name}: {value}" for name, value in self.params.items())
        return self.code.replace("_", " ").capitalize() + (f" ({details})" if details else "")


class Quantity(msgspec.Struct, frozen=True):
    """A reading or a limit as a parameter, with all that is needed to write it when the site file has changed."""

    value: float | None
    places: int  # after the decimal point
    unit: str


class Code(Enum):
    """Each code, with the names of its parameters. Call one to make a reason: `Code.SERVICE_DOWN(service="ingest")`."""

    params: frozenset[str]

    def __new__(cls, params: str) -> Self:
        member = object.__new__(cls)
        member._value_ = len(cls.__members__)  # codes with the same parameters are not aliases
        member.params = frozenset(params.split())
        return member

    def __call__(self, **params: object) -> Reason:
        if params.keys() != self.params:
            raise TypeError(f"{self.name} takes {sorted(self.params)}, not {sorted(params)}")
        # As plain JSON values, so that a reason equals itself after it has been stored.
        return Reason(self.name.lower(), msgspec.json.decode(encode(params)))

    # What a limit alarm is about
    HIGH_WARNING_LIMIT = "sensor limit value"
    HIGH_ALARM_LIMIT = "sensor limit value"
    LOW_WARNING_LIMIT = "sensor limit value"
    LOW_ALARM_LIMIT = "sensor limit value"
    AIR_REVERSED_WARNING = "sensor limit value"
    AIR_REVERSED_ALARM = "sensor limit value"
    DOUBLED_SINCE_ACKNOWLEDGED = "sensor value before"
    DOUBLED_SINCE_SHELVED = "sensor value before"

    # What lies behind it
    CAUSE_AIR_LOSS = "sensor before value time factor"
    CAUSE_AIR_STOPPED = "sensor before value time"
    CAUSE_AIR_REVERSED = "sensor before value time"
    CAUSE_DRAINAGE_LOSS = "sensor before value time"
    CAUSE_PRESSURE_FALL = "sensor before value span_ms"
    CAUSE_CUTTING = "sensor time meter gas_before gas span_ms"
    CAUSE_CUTTING_TENTATIVE = "sensor time meter gas_before gas span_ms"
    CAUSE_GAS_UPSTREAM = "sensor before value span_ms"
    CAUSE_METER = "sensor before value"
    CAUSE_GAS_JUMPED = "meter gas_before gas"
    CAUSE_UNKNOWN = ""

    # What to do about that cause
    REMEDY_AIR_LOSS = ""
    REMEDY_DRAINAGE_LOSS = ""
    REMEDY_PRESSURE_FALL = ""
    REMEDY_CUTTING = ""
    REMEDY_GAS_UPSTREAM = ""
    REMEDY_METER = ""
    REMEDY_GAS_JUMPED = ""
    REMEDY_UNKNOWN = ""

    # The early warning
    LIMIT_SOON = "sensor"
    LIMIT_IN_ABOUT = "sensor estimate_ms"
    TARGET_READS = "sensor value"
    CHANCE_OF_LIMIT = "limit chance"
    TARGET_RISING = ""
    UPSTREAM_RISING = ""
    CUTTING = ""
    CUTTING_BEGUN = ""
    AIRFLOW_FALLEN = ""

    # Forecasts
    FORECAST_GREEN = "sensor limit minutes"
    FORECAST_BLUE = "sensor limit minutes"
    FORECAST_ORANGE = "sensor limit minutes"
    FORECAST_RED = "sensor limit minutes"
    FORECAST_UNKNOWN = "sensor"
    FORECAST_PEAK = "value minute"
    NO_FRESH_READING = "sensor"
    SENSOR_PAST_LIMIT = "sensor"

    # The outlook for a shift
    OUTLOOK_USUAL_PEAK = "sensor value limit"
    OUTLOOK_HIGHER_OF_LATE = "sensor value span_ms"
    OUTLOOK_LOWER_OF_LATE = "sensor value span_ms"
    OUTLOOK_HIGH_TIME = "sensor"
    OUTLOOK_LOW_TIME = "sensor"
    OUTLOOK_PLANNED_CUTTING = "hours chance_before chance"
    OUTLOOK_PRESSURE_FALL = "change chance_before chance"
    OUTLOOK_PRESSURE_RISE = "change chance_before chance"
    OUTLOOK_CUTTING_UNUSED = ""
    OUTLOOK_PRESSURE_UNUSED = ""
    OUTLOOK_TOO_LITTLE_HISTORY = "sensor have need"
    OUTLOOK_UNOBSERVED = "sensor"
    OUTLOOK_TARGETS_APART = ""

    # Sensors and sources
    SENSOR_SILENT = "sensor"
    SENSOR_FAULTY = "sensor"
    SENSOR_CALIBRATING = "sensor"
    SENSOR_OUT_OF_SERVICE = "sensor"
    SENSOR_NEVER_SEEN = "sensor"
    DERIVED_UNKNOWN = "sensor inputs"
    FAILED_TOGETHER = "sensors"
    SOURCE_SILENT = ""
    SILENT_EACH_CYCLE = "gap_ms key seconds"
    GATEWAY_IN_DOUBT = ""
    CLOCK_AHEAD = "sensors offset_ms"
    CLOCK_BEHIND = "sensors offset_ms"
    READINGS_LOST = "cause"
    CHANGE_MAY_BE_LOST = "cause"

    # Advisories
    AIR_UNDER_NORMAL = "sensor value usual"
    PRESSURE_HAS_FALLEN = "sensor fall span_ms"
    METER_SUSPECT = "sensor"
    METER_FLAT = "value cutting_ms"
    METER_PARTED = "neighbour percent span_ms"
    METER_BELOW_ZERO = "value span_ms"

    # Why readings were lost
    UNREADABLE_BODY = ""
    UNREADABLE_FRAMES = ""
    BODY_TOO_LARGE = ""
    SENT_TOO_FAST = ""
    UNKNOWN_TAGS = "tags"
    NOT_STORED = ""
    QUEUE_FULL = ""
    QUEUE_BROKEN = ""
    UNREADABLE_RECORD = ""
    RECORDS_LOST = ""

    # The mine's rules
    RULE_MET = "rule"
    RULE_MET_FOR = "rule for_ms"
    RULE_BLIND = "rule sensors"
    RULE_AT_LEAST = "sensor level value"
    RULE_AT_MOST = "sensor level value"
    RULE_RISEN = "sensor level value within_ms"
    RULE_FALLEN = "sensor level value within_ms"

    # Why the sensor of a standing alarm cannot be seen
    BLIND_SILENT = ""
    BLIND_SILENT_LAST_SEEN = "value"
    BLIND_FAULTY = ""
    BLIND_FAULTY_LAST_SEEN = "value"
    BLIND_INPUTS = "sensors"
    BLIND_NO_READINGS = ""
    BLIND_NO_FORECAST = ""

    # Firedamp itself
    SERVICE_RUNNING = "service"
    SERVICE_DOWN = "service"
    SERVICE_BEHIND = "service"
    SERVICE_CUT_OFF = "service"
    SERVICE_NOT_STARTED = "service"
    MODELS_LOADED = "service"
    MODEL_NOT_LOADED = "service version error"
    SETUP_LOST = ""
    DESTINATION_GONE = "destination"
    DESTINATION_UNREACHED = "destination"
    RECIPIENTS_UNREACHED = "destination recipients"
    DESTINATION_LOCKED = "destination"
    DESTINATIONS_LOCKED = "destinations"

    # A site's status
    ALL_WITHIN_LIMITS = ""
    HIGH_WARNING_REACHED = "sensor limit"
    HIGH_ALARM_REACHED = "sensor limit"
    LOW_WARNING_REACHED = "sensor limit"
    LOW_ALARM_REACHED = "sensor limit"
    READS_NOW = "value"
    LAST_SEEN = "value age_ms"
    EARLY_WARNING_ON = "sensor"
    FACE_CLOSED = ""
    NO_METHANE_LIMITS = ""
    NO_READING_YET = ""
    ONLY_OLD_READINGS = "age_ms"
    NO_RECENT_READING = "age_ms"
    TARGETS_RETIRED = "sensors"
    NO_FORECAST_YET = "sensor"

    # What to do, where the site's response plan does not say
    ACTION_GAS_WARNING = ""
    ACTION_GAS_ALARM = ""
    ACTION_AIR_WARNING = ""
    ACTION_AIR_ALARM = ""
    ACTION_CO_WARNING = ""
    ACTION_CO_ALARM = ""
    ACTION_CO2_WARNING = ""
    ACTION_CO2_ALARM = ""
    ACTION_O2_WARNING = ""
    ACTION_O2_ALARM = ""
    ACTION_H2S_WARNING = ""
    ACTION_H2S_ALARM = ""
    ACTION_LIMIT_WARNING = ""
    ACTION_LIMIT_ALARM = ""
    ACTION_EARLY_WARNING = ""
    ACTION_GREEN = ""
    ACTION_BLUE = ""
    ACTION_ORANGE = ""
    ACTION_RED = ""
    ACTION_UNKNOWN = ""
    ACTION_SENSOR_FAULT = ""
    ACTION_SOURCE_SILENT = ""
    ACTION_SYSTEM = ""
    ACTION_AIR_LOSS = ""
    ACTION_SUSPECT_METER = ""
    ACTION_PRESSURE_FALL = ""
    ACTION_RULE = ""
