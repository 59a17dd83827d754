"""Which limits a site file changes, and which of those look like a slip of the finger. Commands use it too."""

from collections.abc import Iterator

from firedamp.site import Sensor, Site
from firedamp_presentation.changes import LIMIT_WORDS
from firedamp_presentation.language import _
from firedamp_presentation.wording import reading

_EXPLOSIVE_PERCENT = 5.0
_EXPLOSIVE_IN_UNIT = {"ppm": 50_000.0, "lel": 100.0, "dgw": 100.0}


def changed_limits(old: Site | None, new: Site) -> Iterator[tuple[str, Sensor, str, float | None, float | None]]:
    for name, sensor in new.sensors.items():
        for key in LIMIT_WORDS:
            before = getattr(old.sensors[name], key) if old and name in old.sensors else None
            if (after := getattr(sensor, key)) != before:
                yield name, sensor, key, before, after


def _explosive_from(sensor: Sensor) -> float | None:
    """None unless it measures the share of methane in the air."""
    unit = sensor.unit.casefold()
    in_percent = _EXPLOSIVE_PERCENT if "%" in unit or not unit else None
    level = next((level for mark, level in _EXPLOSIVE_IN_UNIT.items() if mark in unit), in_percent)
    return level if sensor.subsystem == "methane" else None


def implausible_limits(old: Site | None, new: Site) -> Iterator[str]:
    for name, sensor, key, _before, after in changed_limits(old, new):
        explosive = _explosive_from(sensor)
        if key in ("warning", "alarm") and after is not None and explosive and not 0 < after < explosive:
            limit = {"sensor": name, "limit": LIMIT_WORDS[key], "value": reading(after, sensor)}
            why = _("It would always be reached.")
            if after > 0:
                why = _("Methane can explode from %(value)s.") % {"value": reading(explosive, sensor)}
            yield " ".join([_("%(sensor)s would have its %(limit)s at %(value)s.") % limit, why])
