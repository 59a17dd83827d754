import pytest

from firedamp.runtime.cluster.backend import ClusterBackend
from firedamp_reporting_api.actions import pipeline
from tests.support.live import eventually, live
from tests.support.people import PROMPT_SITE, browser, limit_alarm, ok, send, sign_in, signed_in
from tests.support.servers import cluster_settings

SITE = "/v1/sites/small"


@pytest.mark.servers
def test_a_shift_on_kafka_and_timescaledb(cluster_env, monkeypatch):
    monkeypatch.setattr(pipeline, "APPLY_TIMEOUT_S", 60)
    backend = ClusterBackend(cluster_settings(cluster_env))
    with live(backend, "ingest", "event-detector", "alert-grader", "reporting-api", sites=(PROMPT_SITE,)) as mine:
        officer = signed_in(mine, "officer", "engineer")
        assert [sign_in(browser(mine), "officer", "guess").status_code for _ in range(6)] == [401] * 5 + [429]

        ok(officer.patch(f"{SITE}/sensors/FACE/limits", json={"warning": 0.7, "reason": "New seam"}))
        ok(officer.post(f"{SITE}/calibrations", json={"sensor": "RETURN", "test_gas": 2.5}))
        send(mine, FACE=0.8, RETURN=2.2)
        alarm = f"/v1/alarms/{limit_alarm(mine, 'FACE')['alarm_id']}"
        assert [line["grade"] for line in ok(officer.get("/v1/sites"))["items"]] == ["orange"]
        assert ok(officer.post(f"{alarm}/acknowledge"))["state"] == "acknowledged"
        ok(officer.post(f"{SITE}/sensors/FACE/take-out-of-service", json={"reason": "Roof fall"}))
        assert ok(officer.get(alarm))["state"] == "out_of_service"
        meters = {meter["sensor"]: meter for meter in ok(officer.get(f"{SITE}/meters"))["items"]}
        assert (meters["FACE"]["out_of_service"]["who"], meters["RETURN"]["overdue"]) == ("officer", None)

        first = ok(officer.get(f"{SITE}/audit", params={"limit": 2}))
        rest = ok(officer.get(f"{SITE}/audit", params={"cursor": first["next"]}))
        done = [entry["action"] for entry in first["items"] + rest["items"]]
        assert done == ["meter.take_out_of_service", "alarm.acknowledge", "meter.calibrate", "site.publish"]

        (row,) = eventually(lambda: ok(officer.get(f"{SITE}/findings/open"))["items"])
        finding = {"cause": "cutting", "action": "Slowed the shearer"}
        ok(officer.post(f"{SITE}/exceedances/{row['exceedance_id']}/findings", json=finding))
        assert ok(officer.get(f"{SITE}/findings/open"))["items"] == []
        assert "Slowed the shearer" in officer.get("/sites/small/findings?show=signed").text

        send(mine)  # a meter that is still high when its calibration ends cannot be given another
        (calibration,) = ok(officer.get(f"{SITE}/calibrations"))["items"]
        assert ok(officer.post(f"{SITE}/calibrations/{calibration['calibration_id']}/end", json={}))["cancelled"]
        assert [meter["last_calibration"] for meter in ok(officer.get(f"{SITE}/meters"))["items"]].count(None) == len(
            meters
        )

        again = ok(officer.post(f"{SITE}/calibrations", json={"sensor": "RETURN", "test_gas": 2.5}))
        url = f"{SITE}/calibrations/{again['calibration_id']}"
        assert ok(officer.post(f"{url}/end", json={"done": True}))["result"] == "not_done"
        assert ok(officer.post(f"{url}/result", json={"span_left": 2.5}))["result"] == "passed"
        assert [it["sensor"] for it in ok(officer.get(f"{SITE}/meters"))["items"] if it["overdue"] is False] == [
            "RETURN"
        ]
