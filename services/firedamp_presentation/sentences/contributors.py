"""Which of the sensors behind the risk are worth naming, in an alarm and in the account of an event alike."""

from collections.abc import Sequence

from firedamp.schemas.reasons import Code, Reason
from firedamp.schemas.risk import Contribution
from firedamp.site import Sensor, Site
from firedamp_presentation.wording import number, quantity

_TRIVIAL_CHANGE = 0.05  # of the usual value


def contributor_reasons(site: Site, contributors: Sequence[Contribution], leave_out: Sequence[str]) -> list[Reason]:
    """The largest of each subsystem that can drive gas. Leave out the sensors that are being explained."""
    leaders: dict[str, Contribution] = {}
    for part in contributors:
        sensor = site.sensors.get(part.sensor)
        if sensor and part.sensor not in leave_out and _could_explain_gas(part, sensor):
            leaders.setdefault(sensor.subsystem, part)
    return [_reason(part, site.sensors[part.sensor]) for part in leaders.values()]


def _could_explain_gas(part: Contribution, sensor: Sensor) -> bool:
    """A steady meter scores high on a change too small to matter. A barometer's few tenths of a percent do matter."""
    if sensor.subsystem == "environment":
        return sensor.hpa_per_unit is not None
    return abs(part.value - part.baseline) > _TRIVIAL_CHANGE * abs(part.baseline)


def _reason(part: Contribution, sensor: Sensor) -> Reason:
    value = quantity(part.value, sensor)
    if number(part.value, sensor) == number(part.baseline, sensor):
        return Code.CONTRIBUTOR_CHANGING(sensor=part.sensor, value=value)
    lower = Code.CONTRIBUTOR_FALLEN if sensor.hpa_per_unit else Code.CONTRIBUTOR_LOW
    code = Code.CONTRIBUTOR_HIGH if part.value > part.baseline else lower
    return code(sensor=part.sensor, value=value, usual=quantity(part.baseline, sensor, unit=False))
