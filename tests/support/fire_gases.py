"""The small site, with other gases and a drainage range."""

from tests.support.mines import frames_of, sensors_with, small_site

MAKE = {"kind": "methane_make", "gas": "RETURN", "intake": "FACE", "air": "AIR", "area_m2": 12}
GRAHAM = {"kind": "grahams_ratio", "co": "CO", "o2": "O2"}
FRESH = {"CO": 0.0, "O2": 20.9, "CO2": 0.0, "PUMP": 10.0, "PURITY": 50.0}
_ADDED = {
    "CO": {"subsystem": "atmosphere", "gas": "co"},
    "O2": {"subsystem": "atmosphere", "gas": "o2"},
    "CO2": {"subsystem": "atmosphere", "gas": "co2"},
    "PUMP": {"subsystem": "drainage", "unit": "m3/min"},
    "PURITY": {"subsystem": "drainage", "unit": "%"},
}


def gas_site(sensors=None, **changes):
    own = {name: _ADDED.get(name, {}) | (sensors or {}).get(name, {}) for name in _ADDED | (sensors or {})}
    return small_site(sensors=sensors_with(**own), **changes)


def measured_frames(site, times_s=None, **series):
    count = len(next(iter(series.values())))
    return frames_of(site.measured, times_s, **{name: [value] * count for name, value in FRESH.items()} | series)
