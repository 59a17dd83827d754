"""The register's time at each limit, and test gas beside real gas."""

import numpy as np
import polars as pl
import pytest

from firedamp.runtime.stage import Setup
from firedamp.schemas.detections import Exceedance
from firedamp.schemas.frames import Quality, StrayFrames
from firedamp.site import load_site
from firedamp_event_detector.stage import EventDetector
from tests.support.contract import cut, only, run
from tests.support.mines import REAL_DATA, START_MS, frames_of, needs_real_data, sensors_with, small_site

SITE = small_site()
SLOW = small_site(sensors=sensors_with(FACE={"silent_after_s": 900}))
BLANK = np.nan


def rows(site, blocks, **options):
    said = only(Exceedance, run(EventDetector(Setup(site)), blocks, **options))
    return [(it.peak, it.calibration, it.at_warning_s, it.at_alarm_s) for it in said if not it.ongoing]


@pytest.mark.parametrize(
    ("site", "series", "expected"),
    [
        (SITE, {"FACE": [0.3, 1.1, 1.6, 0.9, 0.9, 1.0, 0.3]}, (1.6, False, 30, 10)),  # a dip does not count
        (SITE, {"FACE": [1.6, BLANK, BLANK, 0.3]}, (1.6, False, 30, 30)),  # until the sensor's next reading
        (SITE, {"FACE": [1.2] + [BLANK] * 40 + [0.3]}, (1.2, False, 60, 0)),  # or until it is silent
        (SLOW, {"FACE": [1.2] + [BLANK] * 59 + [0.3]}, (1.2, False, 600, 0)),  # even beyond the merge gap
        (SITE, {"FACE": [0.3, 1.2, 1.2]}, (1.2, False, 20, 0)),  # the last of a file lasts an interval
        (SITE, {"AIR": [2, 0.9, 0.4, 0.4, 2]}, (0.4, False, 30, 20)),
    ],
)
def test_a_row_gives_the_time_at_each_limit_however_the_stream_is_cut(site, series, expected):
    frames = frames_of(site, **series)
    assert rows(site, [frames]) == [expected]
    assert rows(site, cut([frames], "every"), restart=True) == [expected]


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("face", [[1.1, 0.3, 2.4, 2.4, 0.3], [2.4, 2.4, 0.3, 1.1, 0.3]])
def test_test_gas_and_real_gas_never_share_a_row(face, late):
    frames = frames_of(SITE, FACE=face)
    frames.quality[SITE.rows["FACE"], np.array(face) == 2.4] = Quality.CALIBRATION
    block = StrayFrames(reason="late", frames=frames, received_ms=START_MS) if late else frames
    assert sorted(rows(SITE, [block])) == [(1.1, False, 10, 0), (2.4, True, 20, 20)]


@needs_real_data
def test_a_real_half_hour_with_one_minute_at_the_alarm_limit():
    site = load_site(REAL_DATA / "longwall-30s" / "site.yaml")
    table = pl.read_csv(REAL_DATA / "longwall-30s" / "readings.csv", n_rows=120)
    assert rows(site, [frames_of(site, MM116=table["MM116"].to_list())])[1] == (1.5, False, 1560, 60)


def test_an_open_row_has_its_whole_time_soon_after_the_gas_has_gone():
    frames = frames_of(SITE, FACE=[1.6, 1.2] + [0.3] * 10)
    said = only(Exceedance, run(EventDetector(Setup(SITE)), cut([frames], "every"), restart=True, end=False))
    assert [(it.ongoing, it.at_warning_s, it.at_alarm_s) for it in said] == [(True, 0, 0), (True, 20, 10)]
