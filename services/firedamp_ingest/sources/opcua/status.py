"""What a value means under its status code. The codes are in parts 4 and 8 of the OPC UA standard."""

import math

from asyncua.ua import StatusCode, StatusCodes

from firedamp.schemas.frames import Quality
from firedamp.site import Sensor

_QUALITY_OF_SEVERITY = (Quality.GOOD, Quality.UNCERTAIN, Quality.BAD, Quality.BAD)  # by the top two bits
_CODE_BITS, _LIMIT_BITS = 0xFFFF0000, 0x300
_OFF_SCALE = {0x100: "low", 0x200: "high"}
# The value is an old one, or was put there by a person or a program. The meter is not being read.
_NOT_MEASURED = {
    StatusCodes.UncertainNoCommunicationLastUsableValue,
    StatusCodes.UncertainLastUsableValue,
    StatusCodes.UncertainSubstituteValue,
    StatusCodes.UncertainInitialValue,
    StatusCodes.UncertainSimulatedValue,
    StatusCodes.UncertainTransducerInManual,
    StatusCodes.GoodLocalOverride,
    StatusCodes.GoodEdited,
}


def describe_status(status: int) -> str:
    side = _OFF_SCALE.get(status & _LIMIT_BITS)
    return f"Its status is {StatusCode(status & _CODE_BITS).name}{f', at its {side} limit' if side else ''}."


def apply_status(
    sensor: Sensor, value: float, status: int, previous_value: float, is_inverted: bool
) -> tuple[float, Quality]:
    """Values are NaN where there is none. Under a scale that inverts, a raw value off the top is a low reading."""
    side = _OFF_SCALE.get((status & _LIMIT_BITS) ^ (_LIMIT_BITS * is_inverted))
    quality = Quality.BAD if status & _CODE_BITS in _NOT_MEASURED else _QUALITY_OF_SEVERITY[status >> 30]
    for limit in sensor.limits:
        if limit.direction == side and (math.isnan(value) or quality == Quality.BAD):
            # The meter is off its scale, as when it shows >5.0. Give the furthest that it is known to have come.
            known = (limit.of("alarm"), *(sensor.range or ()), value, previous_value)
            return max((it for it in known if math.isfinite(it)), key=lambda it: it * limit.sign), Quality.BAD
    return value, Quality.UNREADABLE if math.isnan(value) else quality
