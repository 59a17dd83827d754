from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from firedamp.site import Sensor
from firedamp_presentation import wording

METER = Sensor(subsystem="methane", unit="%CH4", resolution=0.1, warning=1.0, alarm=1.5)


@pytest.mark.parametrize(
    ("value", "written"),
    [(1, "1.0 %CH4"), (0.3000001, "0.3 %CH4"), (-0.01, "0.0 %CH4"), (None, "–"), (float("nan"), "–")],
)
def test_a_reading_has_its_meters_resolution(value, written):
    assert wording.reading(value, METER) == written


def test_rounding_never_puts_a_reading_on_a_limit_that_it_did_not_reach():
    assert [wording.number(value, METER) for value in (0.96, 1.497, 1.04)] == ["0.96", "1.497", "1.04"]


def test_only_all_is_a_hundred_percent_and_only_none_is_zero():
    shares = (0, 1e-5, 0.034, 0.5, 0.996, 0.99999, 1)
    assert list(map(wording.percent, shares)) == ["0%", "under 0.1%", "3.4%", "50%", "99.6%", "over 99.9%", "100%"]


def test_durations():
    written = [wording.duration(seconds * 1000) for seconds in (0, 59, 60, 270, 3601, 93_600)]
    assert written == ["0 s", "59 s", "1 min", "4 min 30 s", "1 h", "1 d 2 h"]


def test_the_two_passes_of_autumns_repeated_hour_can_be_told_apart():
    first_ms = datetime.fromisoformat("2024-10-27T00:30Z").timestamp() * 1000
    written = [wording.clock(first_ms + hour * 3_600_000, ZoneInfo("Europe/Warsaw")) for hour in range(3)]
    assert written == ["02:30:00 CEST", "02:30:00 CET", "03:30:00"]


def test_lists():
    assert [wording.listed(names, 3) for names in ("", "A", "AB", "ABC", "ABCD")] == [
        "",
        "A",
        "A and B",
        "A, B and C",
        "A, B and 2 others",
    ]
