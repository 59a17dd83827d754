"""The rules of a declared calibration."""

from firedamp.errors import Conflict, InputError
from firedamp.schemas.control import CalibrationDeclared
from firedamp.site import Sensor
from firedamp_presentation.language import _
from firedamp_presentation.wording import with_local_marks

MAX_MINUTES = 15
MAX_NOTICE_MS = 3_600_000
CLOCK_SLACK_MS = 5000  # a start of "now" is a little behind by the time that it arrives
# Readings up to the test gas sound nothing, so a gas that is declared too high would blind the meter.
_MAX_METHANE_PERCENT = 3.0
_MAX_GAS_IN_LIMITS = 2


def start_of(wanted_ms: int | None, now_ms: int) -> int:
    if wanted_ms is None:
        return now_ms
    if wanted_ms < now_ms - CLOCK_SLACK_MS:
        raise InputError("start: " + _("a calibration cannot be backdated. Leave it out to start now."))
    if wanted_ms > now_ms + MAX_NOTICE_MS:
        raise InputError("start: " + _("declare a calibration at most an hour ahead."))
    return max(wanted_ms, now_ms)


def highest_test_gas(sensor: Sensor) -> float | None:
    """Enough to test the meter's highest limit. None if there is no bound."""
    limit = sensor.high_limit.of("alarm") if sensor.high_limit else None
    if sensor.subsystem == "methane" and (limit is None or sensor.to_percent(limit) <= _MAX_METHANE_PERCENT):
        return sensor.from_percent(_MAX_METHANE_PERCENT)
    return None if limit is None else _MAX_GAS_IN_LIMITS * limit


def check_calibration(declared: CalibrationDeclared, sensor: Sensor, *, exceeding: bool, already: bool) -> None:
    named = {"sensor": declared.sensor}
    if sensor.subsystem == "derived":
        raise InputError(
            _("%(sensor)s is derived from other sensors. Declare the calibration of one of those.") % named
        )
    if any(limit.direction == "low" for limit in sensor.limits):
        raise InputError(
            _("%(sensor)s has a low limit, which this would hide. Take it out of service instead.") % named
        )
    if (highest := highest_test_gas(sensor)) is not None and declared.test_gas > highest:
        most = named | {"gas": with_local_marks(f"{highest:g}")}
        raise InputError("test_gas: " + _("at most %(gas)s for %(sensor)s. A test above that must alarm.") % most)
    if exceeding:
        raise Conflict(
            _("%(sensor)s is at its limit now. A calibration is declared before the gas is applied.") % named
        )
    if already:
        raise Conflict(_("A calibration of %(sensor)s is already declared. End it first.") % named)
