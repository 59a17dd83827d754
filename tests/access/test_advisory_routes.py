"""A suspect meter and a falling barometer on a live Firedamp, from the readings to the console."""

import numpy as np

from firedamp.clock import now_ms
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.times import format_time
from tests.support.live import eventually, live
from tests.support.mines import RESTING
from tests.support.people import PROMPT_SITE, audited, limit_alarm, ok, send

SITE = "/v1/sites/small"
CLEAR, WHY = f"{SITE}/sensors/RETURN/clear-suspicion", {"reason": "Checked by hand"}


def test_what_a_backfill_leaves_standing_is_raised_shown_and_cleared(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "APPLY_TIMEOUT_S", 60)
    times_ms = range(now_ms() - 200 * 60_000, now_ms() - 1000, 10_000)
    pressures = np.linspace(1016, 1010, len(times_ms)).round(1).tolist()
    frames = [
        {"time": format_time(time_ms), "values": RESTING | {"RETURN": -0.3, "BARO": pressure}}
        for time_ms, pressure in zip(times_ms, pressures, strict=True)
    ]
    with live(tmp_path, sites=[PROMPT_SITE]) as mine:

        def alarms():
            return {it["kind"]: it for it in ok(mine.get(f"{SITE}/alarms"))["items"] if it["active"]}

        assert mine.post(CLEAR, json=WHY).status_code == 409
        ok(mine.post(f"{SITE}/readings", json={"frames": frames, "backfill": True}))
        send(mine, RETURN=-0.3)
        eventually(lambda: {"suspect_meter", "pressure_fall"} <= alarms().keys())
        assert (alarms()["suspect_meter"]["state"], alarms()["pressure_fall"]["state"]) == (
            "unacknowledged",
            "suppressed",
        )
        status = ok(mine.get(f"{SITE}/status"))
        assert status["grade"] == "unknown" and status["readings"]["RETURN"]["suspect"]
        page = mine.get("/sites/small").text
        assert "below zero" in page and "Does not sound" in page and "3 h: -5.4 hPa" in page and "24 h: unknown" in page
        assert "clear-suspicion" in mine.get("/sites/small/meters/RETURN").text
        assert "RETURN was suspect for a time" in mine.get("/sites/small/report", params={"hours": 4}).text

        send(mine, RETURN=1.1)
        assert limit_alarm(mine, "RETURN")["state"] == "unacknowledged"

        assert ok(mine.post(CLEAR, json=WHY)) == {"sensor": "RETURN", "suspect": False}
        assert "suspect_meter" not in alarms() and len(audited(mine, "meter.clear_suspicion")) == 1
        listed = ok(mine.get(f"{SITE}/advisories"))["items"]
        assert [(it["kind"], it["end"] is None) for it in listed] == [("suspect_meter", False), ("pressure_fall", True)]
        assert len(ok(mine.get(f"{SITE}/advisories", params={"kind": "pressure_fall"}))["items"]) == 1
