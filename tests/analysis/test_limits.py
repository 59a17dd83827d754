"""Which readings are past a limit."""

import numpy as np
import pytest

from firedamp.schemas.frames import Quality
from firedamp.series.limits import LimitTable
from firedamp_ingest.cleaning.quality import clean_frames
from tests.support.mines import RESTING, sensors_with, small_site

CO = {"subsystem": "environment", "range": [0, 200], "alarm": 50}
SITE = small_site(sensors=sensors_with(CO=CO, AIR={"range": [0, 5]}))


@pytest.mark.parametrize(
    ("sensor", "value", "quality", "alarming"),
    [
        ("CO", 250, Quality.GOOD, ["high:CO"]),
        ("CO", 60, Quality.BAD, ["high:CO"]),
        ("AIR", -1.0, Quality.GOOD, ["low:AIR"]),
        ("AIR", -255, Quality.GOOD, []),
        ("CO", -255, Quality.GOOD, []),
        ("CO", 3.4e38, Quality.GOOD, []),
        ("CO", 60, Quality.CALIBRATION, []),
    ],
)
def test_a_reading_past_a_limit_alarms_whatever_its_quality(sensor, value, quality, alarming):
    values = np.array([[(RESTING | {"CO": 0, sensor: value})[name]] for name in SITE.names], float)
    table = LimitTable.of_all(SITE)
    found = table.alarming(clean_frames(SITE, np.array([0]), values, np.full(values.shape, quality)))
    assert [key for key, past in zip(table.keys, found[:, 0], strict=True) if past] == alarming
