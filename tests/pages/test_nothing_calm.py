"""No page or report says anything calm of a sensor that is blind, stale or in alarm."""

import html
import re
from datetime import datetime, timedelta

import pytest
from msgspec.structs import replace

from firedamp.clock import now_ms
from firedamp.schemas.alarms import Alarm, SystemCondition
from firedamp.schemas.detections import Exceedance
from firedamp_alert_grader.store import record_alarms
from firedamp_presentation.conclusion import draw_conclusion
from firedamp_reporting_api.times import format_time
from tests.pages.test_period_report import sheets, summary
from tests.support.contract import only
from tests.support.control_room import ControlRoom, limit
from tests.support.live import eventually, live
from tests.support.mines import RESTING, small_site
from tests.support.people import PROMPT_SITE, limit_alarm, ok, send
from tests.support.results import record

CALM = re.compile(r"\b(normal|low risk|steady|green|under its limit|observed throughout|no limit was reached)\b", re.I)


def words(markup):
    return " ".join(html.unescape(re.sub("(?s)<style>.*?</style>|<[^>]*>", " ", markup)).split())


def shown_of(mine, sensor):
    """What the Now page says in the sensor's gauge, and in its panel if it is a target."""
    page = mine.get("/sites/small").text
    return words(
        " ".join(re.findall(rf'data-(?:sensor|target)="{sensor}"[^>]*>(.*?)</(?:a|section)>', page, re.DOTALL))
    )


def lately(mine):
    return sheets(mine, hours=0.25)


def unobserved_s(found):
    return {row["sensor"]: float(row["unobserved_s"]) for row in found["Sensors"]}


@pytest.fixture
def mine(tmp_path):
    """An hour at rest, so that every calm word is there to be taken away."""
    with live(tmp_path, sites=[PROMPT_SITE]) as client:
        times_ms = range(now_ms() - 3_600_000, now_ms() - 1000, 10_000)
        frames = [{"time": format_time(time_ms), "values": RESTING} for time_ms in times_ms]
        ok(client.post("/v1/sites/small/readings", json={"frames": frames, "backfill": True}))
        send(client)
        eventually(lambda: {"steady", "Green"} <= set(CALM.findall(shown_of(client, "RETURN"))))
        eventually(lambda: "small is normal" in client.get("/pulse").text)
        assert summary(lately(client))["result"] == "No limit was reached."
        yield client


def test_nothing_is_calm_downstream_of_lost_air(mine):
    send(mine, AIR=0.0)
    limit_alarm(mine, "AIR")
    assert [CALM.findall(shown_of(mine, name)) for name in ("AIR", "FACE", "RETURN")] == [[], [], []]
    forecast = ok(mine.get("/v1/sites/small/status"))["forecasts"]["RETURN"]
    assert (forecast["grade"], forecast["reason"]) == ("unknown", "AIR is past a limit")
    assert "falling" in shown_of(mine, "AIR")
    assert set(CALM.findall(words(mine.get("/sites/small").text))) == {"steady"}, "only of BARO and CUTTER"


def test_a_meter_that_fails_is_not_calm_on_any_page_or_in_a_report_from_that_moment(mine):
    send(mine, RETURN=-255)
    eventually(lambda: "Faulty" in shown_of(mine, "RETURN"))
    assert CALM.findall(shown_of(mine, "RETURN")) == []
    assert "RETURN Faulty" in words(mine.get("/sites/small/handover").text)
    assert CALM.findall(words(mine.get("/sites/small/report?hours=0.25").text)) == []
    assert unobserved_s(lately(mine))["RETURN"] > 0


def test_an_alarm_that_the_stored_readings_do_not_show_yet_is_enough(mine):
    (alarm,) = only(Alarm, ControlRoom().hear(limit(0, "alarm")))
    record(mine.engine, record_alarms, replace(alarm, state="acknowledged"))
    assert "Alarm" in shown_of(mine, "RETURN")
    assert CALM.findall(shown_of(mine, "RETURN")) == []
    for address in ("/", "/pulse"):
        assert CALM.findall(words(mine.get(address).text)) == []
    status = ok(mine.get("/v1/sites/small/status"))
    assert (status["grade"], status["forecasts"]["RETURN"]["grade"]) == ("red", "unknown")
    assert summary(lately(mine))["result"] == "RETURN stood at an alarm limit."
    assert CALM.findall(words(mine.get("/sites/small/report?hours=0.25").text)) == []


def test_the_strip_does_not_say_normal_over_an_acknowledged_system_alarm(mine):
    failing = SystemCondition(key="disk", active=True, what="The disk is full", wall_ms=now_ms())
    (alarm,) = only(Alarm, ControlRoom().hear(failing))
    record(mine.engine, record_alarms, replace(alarm, state="acknowledged"))
    assert words(mine.get("/pulse").text).endswith("1 alarm is still active.")


def test_time_after_a_spell_has_run_out_is_observed(mine):
    for _ in range(2):
        ok(mine.post("/v1/sites/small/sensors/FACE/take-out-of-service", json={"reason": "Testing", "hours": 1e-6}))
        send(mine)
    gaps = ok(mine.get("/v1/sites/small/unobserved"))["items"]
    lengths = [datetime.fromisoformat(gap["end"]) - datetime.fromisoformat(gap["start"]) for gap in gaps]
    assert sum(lengths, timedelta()) <= timedelta(milliseconds=8)


def test_time_out_of_service_closed_or_in_calibration_is_not_observed_though_readings_came(mine):
    def change(path, **body):
        ok(mine.post(f"/v1/sites/small/{path}", json=body or {"reason": "Testing"}))
        send(mine)

    change("sensors/FACE/take-out-of-service")
    change("sensors/FACE/return-to-service")
    once = unobserved_s(lately(mine))
    assert [name for name, seconds in once.items() if seconds] == ["FACE"]
    send(mine)
    assert unobserved_s(lately(mine)) == once, "the spell has ended"

    change("calibrations", sensor="RETURN", test_gas=2.2)
    assert [name for name, seconds in unobserved_s(lately(mine)).items() if seconds] == ["FACE", "RETURN"]

    change("close")
    found = lately(mine)
    assert all(unobserved_s(found).values())
    assert summary(found)["result"].startswith("No limit was seen to be reached, but")
    said = " ".join(row["value"] for row in found["Summary"])
    assert CALM.findall(said) == []
    for cause in ("FACE was out of service for", "RETURN was being calibrated for", "the face was closed for"):
        assert cause in said
    gaps = ok(mine.get("/v1/sites/small/unobserved"))["items"]
    # The calibration and the closing overlap, and count once.
    assert sorted(gap["sensor"] for gap in gaps) == ["AIR", "BARO", "CUTTER", "FACE", "FACE", "RETURN"]


def test_taking_its_limits_away_does_not_make_a_meter_observed_in_hindsight(mine):
    ok(mine.post("/v1/sites/small/sensors/FACE/take-out-of-service", json={"reason": "Burnt"}))
    send(mine)
    ok(mine.patch("/v1/sites/small/sensors/FACE/limits", json={"warning": None, "alarm": None, "reason": "Burnt"}))
    assert "FACE was not observed for" in words(mine.get("/sites/small/report?hours=0.25").text)


@pytest.mark.parametrize(
    ("registered", "alarmed", "tone", "headline"),
    [
        ("alarm", "orange", "red", "FACE reached a limit 1 time."),
        ("warning", "orange", "orange", "FACE reached a limit 1 time."),
        ("warning", "red", "red", "FACE stood at an alarm limit."),
    ],
)
def test_a_conclusion_is_as_grave_as_the_graver_of_the_register_and_the_alarms(registered, alarmed, tone, headline):
    row = Exceedance(
        exceedance_id="a",
        sensor="FACE",
        direction="high",
        start_ms=1,
        end_ms=2,
        severity=registered,
        peak=1.2,
        limit=1.0,
        ongoing=False,
    )
    assert draw_conclusion(small_site(), 0, 9, [], [row], {}, alarmed=[("FACE", alarmed)])[:2] == (tone, headline)
