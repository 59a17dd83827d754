"""From live readings and an older backfill to the API, the console and a notice."""

import json
from datetime import UTC, datetime

from msgspec.structs import replace

from firedamp.clock import DAY_MS, HOUR_MS, MINUTE_MS, now_ms
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import take
from firedamp.schemas.outlooks import Outlook, ShiftPlan
from firedamp.site import parse_site
from firedamp_forecaster.outlook.stage import ShiftOutlook
from firedamp_reporting_api.outlook.stored_history import stored_history
from firedamp_reporting_api.times import format_time
from tests.support.contract import only, run
from tests.support.live import body_of, eventually, live
from tests.support.mines import SMALL_SITE
from tests.support.people import audited, ok
from tests.support.receivers import mail_server, webhook_receiver
from tests.support.shifts import SHIFT_MS, working_days

API = "/v1/sites/small"
SERVICES = ("ingest", "forecaster", "alert-grader", "reporting-api")


def site_whose_shift_starts(start_ms):
    clocks = (datetime.fromtimestamp((start_ms + n * SHIFT_MS) / 1000, UTC) for n in range(3))
    shifts = {name: f"{clock:%H:%M}" for name, clock in zip("ABC", clocks, strict=True)}
    text = SMALL_SITE.replace("interval_s: 10", "interval_s: 600")
    return f"{text}source: {{grace_s: 0}}\nreports: {json.dumps({'shifts': shifts})}\n"


def test_an_older_backfill_and_a_plan_reach_the_console_and_those_who_want_a_notice(tmp_path):
    next_ms = now_ms() // MINUTE_MS * MINUTE_MS + 50 * MINUTE_MS
    site = parse_site(text := site_whose_shift_starts(next_ms))
    frames = take(working_days(site, 9, start_ms=next_ms - 9 * DAY_MS), slice(-4))
    *_, current, coming = only(Outlook, run(ShiftOutlook(Setup(site)), [frames]))

    def standing(which):
        return ok(mine.get(f"{API}/outlook"))[which]

    with live(tmp_path, *SERVICES, sites=[text]) as mine, webhook_receiver() as hook, mail_server() as (address, mails):
        ok(mine.post(f"{API}/destinations", json={"name": "Hook", "address": hook.url, "outlooks": True}))
        mail = {"name": "Mail", "channel": "apprise", "address": address, "lowest_severity": "alarm"}
        ok(mine.post(f"{API}/destinations", json=mail | {"outlooks": True}))
        without = ok(mine.post(f"{API}/destinations", json=mail))["destination_id"]
        assert ok(mine.get(f"{API}/outlook")) == {"current": None, "next": None}
        assert "No outlook has been made" in mine.get("/sites/small").text

        ok(mine.post(f"{API}/readings", json=body_of(take(frames, slice(-1, None)))))
        assert eventually(lambda: standing("next"))["probability"] is None
        assert "too little history of RETURN" in mine.get("/sites/small").text
        assert "reaches its limit is unknown" in mine.get("/").text

        ok(mine.post(f"{API}/readings", json=body_of(take(frames, slice(-1)), backfill=True)))
        assert eventually(lambda: standing("next")["probability"]) == coming.probability
        assert standing("current")["probability"] == current.probability
        for page in ("/", "/sites/small", "/sites/small/handover"):
            assert f"{coming.probability:.0%} chance that gas reaches its limit" in mine.get(page).text
        shifts = ok(mine.get(f"{API}/outlooks"))["items"]
        assert [it["reached"] is None for it in shifts] == [False] * 26 + [True]
        assert ok(mine.get(f"{API}/outlook/scores"))["methods"][0]["shifts"] == 3
        assert "The share of the last three shifts" in mine.get("/sites/small/models").text

        ok(mine.post(f"{API}/outlook/plans", json={"pressure_change_hpa": -3}))
        plan = ok(mine.post(f"{API}/outlook/plans", json={"start": format_time(next_ms + HOUR_MS), "cutting_hours": 0}))
        assert (plan["start"], plan["cutting_hours"], plan["pressure_change_hpa"]) == (format_time(next_ms), 0, -3)
        assert ok(mine.get(f"{API}/outlook/plans"))["items"] == [plan]
        assert len(audited(mine, "shift.plan")) == 2
        eventually(lambda: "The plan to cut for 0 h takes the chance from" in mine.get("/sites/small/handover").text)
        planned = standing("next")
        assert planned["probability"] < planned["probability_without_plan"] == coming.probability

        def sent():
            return [it["data"]["outlook"]["probability"] for it in hook.accepted if it["type"] == "outlook"]

        eventually(lambda: sent()[-1:] == [planned["probability"]])
        assert len(sent()) <= 6  # none for the history
        eventually(lambda: any("chance that gas reaches its limit" in subject for subject in mails.subjects()))
        assert "outlook" not in [it["type"] for it in ok(mine.get(f"{API}/destinations/{without}/deliveries"))["items"]]

        for body, problem in [
            ({}, "Give the planned cutting"),
            ({"cutting_hours": 8.5}, "longer than the shift"),
            ({"cutting_hours": 1, "start": format_time(next_ms - 1)}, "has begun"),
            ({"cutting_hours": 1, "start": format_time(next_ms + 15 * DAY_MS)}, "at most 14 days"),
        ]:
            refusal = mine.post(f"{API}/outlook/plans", json=body)
            assert (refusal.status_code, problem in refusal.json()["detail"]) == (422, True)


def test_readings_that_were_stored_before_the_first_outlook_are_learned_from(tmp_path):
    next_ms = now_ms() // (10 * MINUTE_MS) * (10 * MINUTE_MS) + 50 * MINUTE_MS
    site = parse_site(text := site_whose_shift_starts(next_ms))
    frames = take(working_days(site, 8, start_ms=next_ms - 8 * DAY_MS), slice(-4))
    stage, plan = ShiftOutlook(Setup(site)), ShiftPlan(start_ms=next_ms, cutting_hours=2, pressure_change_hpa=1)
    expected = only(Outlook, run(stage, [plan, frames]))[-1]
    assert expected.probability_without_plan

    with live(tmp_path, "ingest", sites=[text]) as mine:
        ok(mine.post(f"{API}/readings", json=body_of(frames, backfill=True)))

        def history():
            with mine.engine.connect() as connection:
                found = list(stored_history(connection, site, next_ms))
            return sum(len(it.frames) for it in found) == len(frames) and found

        messages = eventually(history)
    revised = only(Outlook, run(stage, [plan, take(frames, slice(-1, None)), *messages]))[-1]
    assert replace(revised, made_ms=expected.made_ms) == expected
