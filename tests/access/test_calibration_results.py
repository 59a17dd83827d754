"""A calibration has a result, and only a pass moves the due date."""

import numpy as np
import pytest
from sqlalchemy import exc

from firedamp.clock import DAY_MS, now_ms
from firedamp.site import Sensor
from firedamp.store.tables import READINGS, calibration_results, calibrations
from firedamp_ingest.store import record_readings
from firedamp_reporting_api.calibration_results.figures import Figures, figures_from, judge
from firedamp_reporting_api.calibration_results.store import settle
from tests.support.mines import START_MS, frames_of, small_site
from tests.support.people import audited, ok, send
from tests.support.results import gas, record

SITE = "/v1/sites/small"
METER = Sensor(subsystem="methane", resolution=0.1)


def meter(client):
    return next(item for item in ok(client.get(f"{SITE}/meters"))["items"] if item["sensor"] == "FACE")


def calibrate(mine, *values):
    declared = ok(mine.post(f"{SITE}/calibrations", json={"sensor": "FACE", "test_gas": 2.5}))
    url = f"{SITE}/calibrations/{declared['calibration_id']}"
    assert mine.post(f"{url}/result", json={"span_left": 2.5}).status_code == 409
    for value in values:
        send(mine, FACE=value)
    return url, ok(mine.post(f"{url}/end", json={"done": True}))


def test_the_readings_give_zero_span_and_response_time_of_a_meter_that_is_adjusted():
    rise, fall = 2.1 - 2.0 * np.exp(-np.arange(60) / 8), 2.5 * np.exp(-np.arange(60) / 8)
    values = np.concatenate([np.full(20, 0.1), rise, np.full(40, 2.5), fall]).round(1)
    assert figures_from(np.arange(len(values)) * 1000, values, METER, 2.5) == Figures(0.1, 0.0, 2.1, 2.5, 17)


@pytest.mark.parametrize(
    ("keys", "figures", "entered", "result"),
    [
        ({}, Figures(span_left=2.25), (), "passed"),
        ({"calibration_tolerance": 0.1}, Figures(span_left=2.3), (), "failed"),
        ({}, Figures(zero_left=0.4, span_left=2.5), (), "passed"),  # that may be the mine's air
        ({}, Figures(zero_left=0.4, span_left=2.5), ("zero_left",), "failed"),
        ({"max_response_s": 30}, Figures(span_left=2.5, response_s=45), (), "failed"),
    ],
)
def test_the_tolerance_is_the_site_files(keys, figures, entered, result):
    assert judge(figures, entered, Sensor(subsystem="methane", **keys), 2.5) == result


@pytest.mark.parametrize(
    ("values", "result"),
    [((), "not_done"), ((0.3, 0.3), "not_done"), ((0.3, 1.6, 1.6, 0.3), "failed"), ((0.3, 2.5, 2.5, 0.3), "passed")],
)
def test_only_a_pass_moves_the_due_date(mine, values, result):
    _, ended = calibrate(mine, *values)
    assert (ended["result"], meter(mine)["last_result"]) == (result, result)
    assert (meter(mine)["calibration_due"] is not None) == (result == "passed")


def test_a_person_completes_a_result_and_nothing_is_overwritten(mine):
    url, ended = calibrate(mine, 0.3, 1.6, 1.6)
    assert mine.post(f"{url}/result", json={}).status_code == 422
    seen = {"If-Match": mine.get(f"{SITE}/calibrations").headers["ETag"]}
    done = ok(mine.post(f"{url}/result", json={"span_left": 2.5, "zero_left": 0, "comment": "Adjusted"}))
    assert (done["result"], done["span_found"], done["entered"]) == ("passed", 1.6, ["zero_left", "span_left"])
    assert meter(mine)["last_calibration"] == ended["start"]
    assert "Span as left 2.5 %CH4 (entered)" in mine.get("/sites/small/meters/FACE").text
    assert "Passed." in mine.get("/sites/small/report", params={"hours": 1}).text

    assert mine.post(f"{url}/result", json={"span_left": 1.6}, headers=seen).status_code == 412
    assert ok(mine.post(f"{url}/result", json={"zero_left": 0.5}))["result"] == "failed"
    assert meter(mine)["last_calibration"] is None
    assert [entry["details"]["result"] for entry in audited(mine, "meter.complete_calibration")] == ["failed", "passed"]
    with mine.engine.connect() as db:
        assert sorted(row.result for row in db.execute(calibration_results.select())) == ["failed", "failed", "passed"]
        with pytest.raises(exc.IntegrityError, match="append-only"):
            db.execute(calibration_results.delete())


def test_those_of_an_earlier_release_are_judged_by_their_readings_and_the_result_outlives_those(api):
    record(api.engine, record_readings, frames_of(small_site(), FACE=gas((0.2, 3), (2.4, 6), (0.2, 3))))
    with api.engine.begin() as db:
        for entry_id, start_ms in enumerate((START_MS - DAY_MS, START_MS), 1):
            row = {
                "entry_id": entry_id,
                "site": "small",
                "sensor": "FACE",
                "test_gas": 2.5,
                "who": "jan",
                "comment": "",
            }
            db.execute(calibrations.insert(), row | {"start_ms": start_ms, "end_ms": start_ms + 600_000})
    settle(api.engine, now_ms())
    with api.engine.begin() as db:
        db.execute(READINGS.tails.delete())
        db.execute(READINGS.pages.delete())
    found = [(it["result"], it["span_left"]) for it in ok(api.get(f"{SITE}/calibrations"))["items"]]
    assert found == [("passed", 2.4), ("not_recorded", None)]
