from itertools import groupby

import numpy as np
import pytest
import yaml

from firedamp.runtime.stage import Setup
from firedamp.schemas.frames import Quality
from firedamp.store.tables import calibrations, meter_changes
from firedamp_event_detector.service import SERVICE as DETECTOR
from firedamp_ingest.store import record_readings
from tests.support.contract import run
from tests.support.mines import START_MS, frames_of, sensors_with, small_site
from tests.support.people import PROMPT_SITE, ok
from tests.support.plans import cards, place, places, publish, upload
from tests.support.results import gas, record

pytestmark = pytest.mark.usefixtures("quick_uploads")


def at(frame):
    return START_MS + 10_000 * frame


@pytest.fixture
def event(api):
    """Its address. It begins at frame 200, and its replay runs from frame 20."""
    site = small_site()
    frames = frames_of(
        site,
        RETURN=gas((0.4, 200), (1.0, 2), (1.5, 1), (0.4, 97)),
        FACE=gas((0.3, 50), (np.nan, 20), (0.3, 30), (2.2, 5), (0.3, 75), (1.2, 1), (np.nan, 119)),
        AIR=gas((2.0, 100), (-255, 3), (2.0, 87), (0.5, 5), (2.0, 105)),
    )
    frames.quality[site.rows["FACE"], 100:105] = Quality.CALIBRATION
    record(api.engine, record_readings, frames)
    record(api.engine, DETECTOR.record, *run(DETECTOR.stage(Setup(site)), [frames], end=True))
    with api.engine.begin() as db:
        test = {"sensor": "FACE", "start_ms": at(100), "end_ms": at(105), "test_gas": 2.5, "comment": ""}
        out = {"sensor": "BARO", "at_ms": at(150), "until_ms": at(160), "action": "take_out_of_service", "reason": ""}
        for table, row in ((calibrations, test), (meter_changes, out)):
            db.execute(table.insert().values(entry_id=1000, site="small", who="ewa", **row))
    return "/sites/small/events/" + ok(api.get("/v1/sites/small/events"))["items"][0]["event_id"]


def story(replay, sensor):
    states = zip(*(replay["sensors"][sensor][key] for key in ("values", "grades", "conditions")), strict=True)
    return [state for state, _ in groupby(states)]


def test_each_step_is_judged_by_the_limits_of_its_time_and_nothing_blind_is_green(api, event):
    publish(api, yaml.safe_load(PROMPT_SITE) | {"sensors": sensors_with(RETURN={"warning": 2, "alarm": 3}, BARO=None)})
    replay = ok(api.get(f"/v1{event}/replay"))
    calm = {
        name: (value, "green", "ok") for name, value in {"RETURN": 0.4, "FACE": 0.3, "AIR": 2, "BARO": 1010}.items()
    }
    assert story(replay, "RETURN") == [calm["RETURN"], (1.0, "orange", "ok"), (1.5, "red", "ok"), calm["RETURN"]]
    assert replay["times"][replay["sensors"]["RETURN"]["grades"].index("red")] == "2020-01-06T00:33:40Z"
    assert story(replay, "FACE") == [
        *(calm["FACE"], (0.3, "unknown", "silent")),
        *(calm["FACE"], (2.2, "unknown", "calibrating")),
        *(calm["FACE"], (1.2, "orange", "ok"), (1.2, "orange", "silent")),
    ]
    assert story(replay, "AIR") == [
        calm["AIR"],
        (-255, "unknown", "faulty"),
        calm["AIR"],
        (0.5, "red", "ok"),
        calm["AIR"],
    ]
    assert story(replay, "BARO") == [calm["BARO"], (1010, "unknown", "out_of_service"), calm["BARO"]]


def test_an_event_is_shown_on_the_plan_of_its_time(api, event, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("firedamp_reporting_api.plan.store.now_ms", lambda: at(0))
        ok(upload(api))
        ok(place(api, RETURN=(0.25, 0.5), FACE=(0.1, 0.5)))
    ok(api.post("/v1/sites/small/sensors/FACE/move", json={"location": "Further in", "reason": "Advance"}))
    ok(place(api, RETURN=(0.75, 0.5), FACE=(0.6, 0.5)))

    assert places(ok(api.get(f"/v1{event}/replay"))["plan"]) == {"RETURN": (0.25, 0.5), "FACE": (0.1, 0.5)}
    then, today = api.get(event).text, api.get(event, params={"todays_plan": True}).text
    assert "--x: 0.25;" in then and "--x: 0.75;" not in then and "Replay it on today’s plan" in then
    assert "--x: 0.75;" in today and "drawn after the event" in today
    assert list(cards(today.split("plan-others")[0])) == ["RETURN"], "FACE was somewhere else"
    assert {look for look, _ in cards(then).values()} == {"unknown blind"}, "until the script has run"
