"""Sites and readings for tests."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from firedamp.site import parse_site
from firedamp_ingest.cleaning.quality import clean_frames

START_MS = 1_578_268_800_000  # 2020-01-06T00:00:00Z
REAL_DATA = Path(__file__).parents[3] / "shared" / "data"
needs_real_data = pytest.mark.skipif(not REAL_DATA.is_dir(), reason="the real mine data is not beside this checkout")

SMALL_SITE = """
site: small
timezone: UTC
interval_s: 10
baseline_s: 600
sensors:
  AIR: {subsystem: ventilation, unit: m/s, resolution: 0.1, range: [-5, 5], low_warning: 1.0, low_alarm: 0.5}
  FACE: {subsystem: methane, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5}
  RETURN: {subsystem: methane, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5, target: true}
  BARO: {subsystem: environment, unit: hPa, resolution: 0.1}
  CUTTER: {subsystem: operation, unit: A, resolution: 1}
airflow:
  - [AIR, FACE, RETURN]
"""
RESTING = {"AIR": 2.0, "FACE": 0.3, "RETURN": 0.4, "BARO": 1010.0, "CUTTER": 0.0}


def small_site(**changes):
    return parse_site(yaml.safe_dump(yaml.safe_load(SMALL_SITE) | changes, sort_keys=False))


def sensors_with(**changes):
    """The small site's sensors, with keys added by name. None removes a sensor."""
    sensors = yaml.safe_load(SMALL_SITE)["sensors"]
    return {name: sensors.get(name, {}) | keys for name, keys in (sensors | changes).items() if keys is not None}


def frames_of(site, times_s=None, **series):
    """Frames from lists by sensor name, one interval apart unless times are given. Other sensors rest."""
    count = len(next(iter(series.values())))
    times_s = np.arange(count) * site.interval_s if times_s is None else np.array(times_s)
    values = np.array([series.get(name, [RESTING.get(name, 0.0)] * count) for name in site.names], dtype=float)
    return clean_frames(site, START_MS + np.round(times_s * 1000).astype(np.int64), values)


def rough_frames(site, seed, count=400):
    """Wandering readings that cross limits. Odd seeds add irregular steps, gaps, blanks and fault values."""
    rng = np.random.default_rng(seed)
    rough = seed % 2
    steps = rng.choice([1, 1, 1, 1, 0.3, 1.7, 3, 45], count, p=[0.22] * 4 + [0.05, 0.04, 0.02, 0.01]) if rough else 1
    times_s = np.cumsum(np.ones(count) * steps) * site.interval_s
    series = {}
    for name, sensor in site.sensors.items():
        wave = np.abs(np.sin(np.cumsum(rng.normal(0.02, 0.06, count)))) ** 4
        swing = {"methane": 1.3, "ventilation": -1.6, "operation": 80}.get(sensor.subsystem, 3)
        values = np.round(RESTING.get(name, 0.3) + swing * wave + rng.normal(0, 0.04, count), 1)
        if rough:
            values[rng.random(count) < 0.05] = np.nan
            values[rng.random(count) < 0.01] = -255
            outage = rng.integers(count)
            values[outage : outage + rng.integers(30)] = np.nan
        series[name] = values
    return frames_of(site, times_s, **series)


def described_site(description):
    """The small site's file, with a description of RETURN."""
    return SMALL_SITE.replace("RETURN: {", f"RETURN: {{description: '{description}', ", 1)
