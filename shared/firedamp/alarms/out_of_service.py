"""What a meter out of service, or a closed face, keeps silent."""

from collections.abc import Container

from firedamp.site import Site

WHOLE_FACE = ""
USUAL_OUTAGE_MS = 86_400_000
LONGEST_OUTAGE_MS = 7 * USUAL_OUTAGE_MS


def is_silenced(site: Site, out: Container[str], kind: str, sensor: str | None, direction: str | None) -> bool:
    """`out` holds sensors, or WHOLE_FACE. Gas gathers in idle workings, so a closed face still sounds for a high limit,
    and for whatever would hide one."""
    if sensor is not None and any(name in out for name in (sensor, *site.meters_behind(sensor))):
        return True
    if WHOLE_FACE not in out or kind == "system":
        return False
    if kind == "limit":
        return direction == "low"
    if kind == "sensor_fault":
        return sensor in site.sensors and site.sensors[sensor].high_limit is None
    return kind in ("early_warning", "forecast", "air_loss")  # any other kind may be about gas, so it sounds
