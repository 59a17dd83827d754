"""What the event detector finds. An open exceedance or event is sent again, under the same id, as it develops."""

from typing import Literal

from firedamp.schemas.base import Direction, Message, Severity
from firedamp.schemas.reasons import Reason


class Exceedance(Message, frozen=True, kw_only=True):
    """A row of the register: one sensor at or past one of its limits. `peak` is the lowest value for a low limit."""

    exceedance_id: str
    sensor: str
    direction: Direction
    start_ms: int
    end_ms: int
    severity: Severity
    peak: float
    limit: float
    ongoing: bool
    late: bool = False
    calibration: bool = False
    label: Literal["spike", "likely_gas_test"] | None = None
    # The time at or past each limit, without the dips between. None if a release up to 0.2.0 began the row.
    at_warning_s: float | None = None
    at_alarm_s: float | None = None


class Event(Message, frozen=True, kw_only=True):
    """Any target at or above its warning limit. `sensors` are in the order in which they reached it."""

    event_id: str
    start_ms: int
    end_ms: int
    severity: Severity
    peak: float
    peak_ms: int
    sensors: tuple[str, ...]
    ongoing: bool


class LimitState(Message, frozen=True, kw_only=True):
    """The condition behind a limit alarm: raised at the first reading, lowered past a deadband and an off-delay.

    `at_ms` is when it took this severity. `value` is the reading behind a change, and the latest in a `PresentState`.
    """

    sensor: str
    direction: Direction
    at_ms: int
    severity: Severity | None
    value: float | None
    limit: float
    since_ms: int | None = None  # when this occurrence began; another start means that it had passed in between
    peak: float | None = None  # the worst reading of this occurrence
    recent_peak: float | None = None  # the worst since the previous `PresentState`, which `value` may not show


class SensorHealth(Message, frozen=True, kw_only=True):
    """A change in one sensor's health while its source is alive. Every sensor starts as `ok`."""

    sensor: str
    at_ms: int
    condition: Literal["ok", "silent", "faulty"]
    last_value: float | None
    last_seen_ms: int | None
    why: str = ""  # where more is known than that it is silent or faulty
    why_code: Reason | None = None


class Unobserved(Message, frozen=True, kw_only=True):
    """A finished stretch without a usable reading, longer than the sensor may be silent."""

    sensor: str
    start_ms: int
    end_ms: int
    lost: bool = False  # readings were sent and lost, so it counts however short it is
