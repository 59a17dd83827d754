"""What each sensor can show of why gas rose. A thermometer, another gas or a derived sensor shows nothing."""

import re
from typing import Literal

from firedamp.site import Sensor, Site

Role = Literal["gas", "air", "drainage", "pressure", "cutting"]

_TEMPERATURE_OR_HUMIDITY = re.compile(r"[°º℃℉]|^(deg.*|c|f|k|celsius|fahrenheit|kelvin)$|rh", re.IGNORECASE)
_FLOW_OR_SPEED = re.compile(r"/|fpm|cfm|[-⁻][1¹]|^$", re.IGNORECASE)


def role_of(sensor: Sensor) -> Role | None:
    if not sensor.bears_on_methane or _TEMPERATURE_OR_HUMIDITY.search(sensor.unit):
        return None
    match sensor.subsystem:
        case "methane":
            return "gas"
        case "operation":
            return "cutting"
        case "environment" if sensor.hpa_per_unit:
            return "pressure"
        case "ventilation" | "drainage" if sensor.direction != "high" and _FLOW_OR_SPEED.search(sensor.unit):
            return "air" if sensor.subsystem == "ventilation" else "drainage"
    return None


def sensors_by_role(site: Site, role: Role) -> list[str]:
    return [name for name, sensor in site.sensors.items() if role_of(sensor) == role]


def shares_air(site: Site, one: str, other: str) -> bool:
    """False only where the airflow puts the two in different airways."""
    placed = all(any(name in chain for chain in site.airflow) for name in (one, other))
    return not placed or site.in_same_airway(one, other)
