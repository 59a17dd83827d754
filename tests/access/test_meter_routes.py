"""Taking meters out of service, closing a face, and ending calibrations."""

from datetime import datetime

import pytest

from firedamp.clock import now_ms
from firedamp.outages import Unavailable
from firedamp.schemas.control import CalibrationDeclared
from firedamp.site import Sensor
from firedamp_alert_grader import out_of_service
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.actions.calibration import highest_test_gas
from firedamp_reporting_api.times import format_time
from tests.support.people import PROMPT_SITE, audited, limit_alarm, ok, send

SITE = "/v1/sites/small"
OUT, BACK = f"{SITE}/sensors/FACE/take-out-of-service", f"{SITE}/sensors/FACE/return-to-service"
WHY = {"reason": "Roof fall"}


def meter(client, name="FACE"):
    return next(item for item in ok(client.get(f"{SITE}/meters"))["items"] if item["sensor"] == name)


def hours_left(client):
    return round(
        (datetime.fromisoformat(meter(client)["out_of_service"]["until"]).timestamp() - now_ms() / 1000) / 3600
    )


def test_a_meter_out_of_service_is_silent_but_its_gas_is_never_shown_as_safe_or_folded_away(mine, monkeypatch):
    monkeypatch.setattr(pipeline, "APPLY_TIMEOUT_S", 60)
    send(mine, FACE=1.1)
    alarm = f"/v1/alarms/{limit_alarm(mine, 'FACE')['alarm_id']}"
    assert mine.post(OUT, json=WHY).status_code == 200
    assert ok(mine.get(alarm))["state"] == "out_of_service"
    status = ok(mine.get(f"{SITE}/status"))
    assert (status["grade"], status["readings"]["FACE"]["condition"]) == ("orange", "out_of_service")
    for path in ("/sites/small", "/sites/small/alarms", "/sites/small/handover", "/alarms"):
        page = mine.get(path).text
        assert "still active, and silent" in page and "covered-small" not in page and "alarm is standing" not in page

    assert mine.post(BACK, json={"reason": "Mended"}).status_code == 200
    assert ok(mine.get(alarm))["state"] == "unacknowledged"
    assert [change["reason"] for change in ok(mine.get(f"{SITE}/meter-changes"))["items"]] == ["Mended", "Roof fall"]


def test_a_spell_lasts_a_day_by_default_and_a_week_at_most_and_is_renewed(api):
    for improper in ({}, WHY | {"hours": 168.1}, WHY | {"hours": 0}, WHY | {"hours": None}):
        assert api.post(OUT, json=improper).status_code == 422
    ok(api.post(OUT, json=WHY))
    assert hours_left(api) == 24
    renewed = ok(api.post(OUT, json=WHY | {"hours": 168}))
    assert hours_left(api) == 168
    assert audited(api)[0]["details"] == {"until": renewed["until"]}


def test_standing_gas_sounds_when_the_spell_ends(mine):
    ok(mine.post(OUT, json=WHY | {"hours": 3 / 3600}))
    send(mine, FACE=1.1)
    limit_alarm(mine, "FACE", state="unacknowledged")
    assert meter(mine)["out_of_service"] is None


def test_changes_of_service_take_effect_though_their_messages_are_lost(mine, monkeypatch):
    async def broker_is_down(*_):
        raise Unavailable("Kafka does not answer.")

    monkeypatch.setattr(out_of_service, "RESTATE_S", 0.1)
    send(mine, FACE=1.1)
    limit_alarm(mine, "FACE")
    monkeypatch.setattr(mine.backend, "submit", broker_is_down)
    for path, state in ((OUT, "out_of_service"), (BACK, "unacknowledged")):
        assert mine.post(path, json=WHY).status_code == 202
        limit_alarm(mine, "FACE", state=state)


def test_a_closed_face_sounds_for_gas_and_not_for_air(mine):
    ok(mine.post(f"{SITE}/close", json=WHY))
    send(mine, FACE=4.5, AIR=0.0)
    assert limit_alarm(mine, "FACE")["state"] == "unacknowledged"
    assert limit_alarm(mine, "AIR")["state"] == "out_of_service"
    assert (meter(mine)["out_of_service"], meter(mine, "AIR")["out_of_service"]["until"]) == (None, None)
    ok(mine.post(f"{SITE}/reopen", json=WHY))
    limit_alarm(mine, "AIR", state="unacknowledged")


@pytest.mark.parametrize("by_file", [False, True])
def test_a_meter_that_is_retired_and_added_again_is_in_service(api, by_file):
    ok(api.post(OUT, json=WHY))
    if by_file:
        ok(api.put(f"{SITE}/file", json=WHY | {"text": PROMPT_SITE.replace("FACE", "GOAF"), "base_version": 1}))
    else:
        ok(api.post(f"{SITE}/sensors/FACE/retire", json=WHY))
    ok(api.put(f"{SITE}/file", json=WHY | {"text": PROMPT_SITE, "base_version": 2}))
    assert meter(api)["out_of_service"] is None


@pytest.mark.parametrize(
    ("ahead_ms", "ending", "counts"), [(0, {"done": True}, True), (0, {}, False), (60_000, {"done": True}, False)]
)
def test_a_calibration_is_ended_early_and_is_cancelled_unless_it_was_done(api, monkeypatch, ahead_ms, ending, counts):
    submitted = []

    async def submit(_, message):
        submitted.append(message)

    monkeypatch.setattr(api.backend, "submit", submit)
    declaration = {"sensor": "FACE", "test_gas": 3.0, "start": format_time(now_ms() + ahead_ms)}
    declared = ok(api.post(f"{SITE}/calibrations", json=declaration))
    end = f"calibrations/{declared['calibration_id']}/end"
    assert api.post(f"/v1/sites/other/{end}", json={}).status_code == 404
    ended = ok(api.post(f"{SITE}/{end}", json=ending | {"comment": "Over"}))
    first, second = submitted
    assert second.end_ms <= now_ms()
    assert second == CalibrationDeclared(
        sensor="FACE", start_ms=first.start_ms, end_ms=second.end_ms, test_gas=3.0, user=first.user
    )
    assert (ended["end"], ended["cancelled"]) == (format_time(max(first.start_ms, second.end_ms)), not counts)
    assert ok(api.get(f"{SITE}/calibrations"))["items"] == [ended]
    assert (ended["result"], meter(api)["last_calibration"]) == ("not_done", None)  # no gas was seen
    assert [entry["reason"] for entry in audited(api, "meter.end_calibration")] == ["Over"]
    assert api.post(f"{SITE}/{end}", json={}).status_code == 409
    ok(api.post(f"{SITE}/calibrations", json={"sensor": "FACE", "test_gas": 2.5}))


@pytest.mark.parametrize(
    ("sensor", "highest"),
    [
        ({"subsystem": "methane", "warning": 0.5}, 3.0),
        ({"subsystem": "methane", "warning": 2.0, "alarm": 2.5}, 3.0),
        ({"subsystem": "methane", "warning": 20, "alarm": 30, "unit": "%LEL"}, 60),
        ({"subsystem": "environment", "warning": 26, "alarm": 50}, 100),
        ({"subsystem": "environment"}, None),
    ],
)
def test_the_highest_test_gas(sensor, highest):
    assert highest_test_gas(Sensor(**sensor)) == highest
