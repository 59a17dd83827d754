"""What a meter out of service, or a closed face, keeps silent."""

from collections.abc import Container

from firedamp.site import Site

WHOLE_FACE = ""
USUAL_OUTAGE_MS = 86_400_000
LONGEST_OUTAGE_MS = 7 * USUAL_OUTAGE_MS


def is_silenced(site: Site, out: Container[str], kind: str, sensor: str | None, direction: str | None) -> bool:
    """`out` holds sensors, or WHOLE_FACE. Gas gathers in idle workings, so a closed face still sounds for a high limit,
    and for whatever would hide one."""
    names = [] if sensor is None else [sensor]
    if kind == "rule":  # in place of a direction it has its advisory's variant, which ends with its name
        names += (name for it in site.rules if it.name == (direction or "").partition("/")[2] for name in it.sensors)
    if any(it in out for name in names for it in (name, *site.meters_behind(name))):
        return True
    if WHOLE_FACE not in out or kind == "system":
        return False
    if kind == "limit":
        return direction == "low"
    if kind == "sensor_fault":
        return sensor in site.sensors and site.sensors[sensor].high_limit is None
    return kind in ("early_warning", "forecast", "air_loss")  # any other kind may be about gas, so it sounds
