from firedamp.clock import now_ms
from firedamp.models import Model
from firedamp.site import parse_site
from firedamp_reporting_api.times import format_time
from tests.support.live import eventually, free_port
from tests.support.mines import small_site
from tests.support.people import PROMPT_SITE, audited, limit_alarm, ok, send, signed_in
from tests.support.receivers import webhook_receiver

SITE = "/v1/sites/small"


def sensors(client, **at):
    return {item["sensor"]: item for item in ok(client.get(f"{SITE}/sensors", params=at))["items"]}


def test_a_limit_changes_without_a_restart_and_history_has_both(mine):
    officer = signed_in(mine, "officer", "engineer")
    send(mine, FACE=0.8)
    before = format_time(now_ms() - 1)

    def change(**limits):
        return officer.patch(f"{SITE}/sensors/FACE/limits", json=limits)

    assert change(warning=0.7).status_code == change(reason="No limit given").status_code == 422
    assert "below warning" in change(warning=2, reason="A slip").json()["detail"]
    assert ok(change(warning=0.7, reason="New seam"))["site_version"] == 2
    send(mine, FACE=0.8)
    limit_alarm(mine, "FACE", severity="warning")

    assert (sensors(officer)["FACE"]["warning"], sensors(officer, at=before)["FACE"]["warning"]) == (0.7, 1.0)
    assert officer.get(f"{SITE}/sensors", params={"at": "2001-01-01T00:00:00Z"}).status_code == 404
    (entry,) = ok(officer.get(f"{SITE}/audit"))["items"]
    assert (entry["who"], entry["reason"]) == ("officer", "New seam")
    assert entry["details"]["changes"] == {"sensors.FACE.warning": {"before": 1.0, "after": 0.7}}
    assert [item["user"] for item in ok(officer.get(f"{SITE}/history"))["items"]] == ["officer", "test"]


def test_an_edit_changes_only_what_it_names(api):
    text = """
site: small
timezone: Europe/Warsaw
interval_s: 10
baseline_s: 600
preset: paper
sensors:
  "NO": &meter {subsystem: methane, warning: 1.0, alarm: 1.5, location: "null"}
  "007/Ściana: <b>": {<<: *meter, target: true}
risk: {score_cap: 3}
alarms: {response_plan: {gas_alarm: "Stop.\\nWithdraw."}}
"""
    ok(api.put(f"{SITE}/file", json={"text": text, "reason": "Odd names"}))
    ok(api.patch(f"{SITE}/sensors/007/Ściana: <b>/limits", json={"alarm": None, "reason": "One limit"}))
    expected = parse_site(text).model_dump()
    expected["sensors"]["007/Ściana: <b>"]["alarm"] = None
    assert parse_site(ok(api.get(f"{SITE}/file"))["text"]).model_dump() == expected


def test_a_site_file_is_refused_if_it_is_wrong_stale_or_beyond_the_callers_right(api):
    officer = signed_in(api, "officer", "engineer", "*")

    def publish(client, text, site=SITE, **more):
        return client.put(f"{site}/file", json={"text": text, "reason": "Review", **more})

    assert "line 4: interval_s" in publish(officer, PROMPT_SITE.replace("interval_s: 10", "interval_s: x")).text
    assert publish(officer, PROMPT_SITE, "/v1/sites/other").status_code == 422
    ok(publish(officer, PROMPT_SITE + "# reviewed\n", base_version=1))
    assert publish(officer, PROMPT_SITE + "# from an old copy\n", base_version=1).status_code == 409

    server = f"opcua: {{url: 'opc.tcp://127.0.0.1:{free_port()}', security: none}}"
    assert publish(officer, PROMPT_SITE.replace("grace_s: 0", server)).status_code == 403
    assert publish(officer, PROMPT_SITE.replace("grace_s: 0", "inbox: {}")).status_code == 403
    new = (PROMPT_SITE.replace("site: small", "site: new"), "/v1/sites/new")
    assert publish(officer, *new).status_code == 403
    ok(publish(api, *new))
    assert ok(api.get("/v1/sites/new"))["targets"] == ["RETURN"]


def test_a_meter_is_moved_and_retired_and_its_history_stays(mine):
    alarm = send(mine, FACE=1.1) or limit_alarm(mine, "FACE")
    move = {"location": "Tailgate", "airflow": [["AIR", "RETURN", "FACE"]], "reason": "The face advanced"}
    assert mine.post(f"{SITE}/sensors/FACE/move", json=move | {"airflow": [["NOBODY"]]}).status_code == 422
    assert audited(mine, "meter.") == []
    ok(mine.post(f"{SITE}/sensors/FACE/move", json=move))
    assert (sensors(mine)["FACE"]["location"], ok(mine.get(SITE))["airflow"]) == ("Tailgate", move["airflow"])

    ok(mine.post(f"{SITE}/sensors/FACE/retire", json={"reason": "Sealed off"}))
    assert "FACE" not in sensors(mine) and ok(mine.get(SITE))["airflow"] == [["AIR", "RETURN"]]
    assert limit_alarm(mine, "FACE", state="normal")["alarm_id"] == alarm["alarm_id"]
    assert [entry["action"] for entry in audited(mine, "meter.")] == ["meter.retire", "meter.move"]


def test_a_model_is_added_shadowed_promoted_and_rolled_back(api):
    def upload(files):
        parts = [("files", (name, content)) for name, content in files.items()]
        return api.post(f"{SITE}/models", files=parts, data={"reason": "Monthly"})

    def change(action, **body):
        setup = ok(api.post(f"{SITE}/models/{action}", json={"reason": "Scores", **body}))
        return setup["model_version"], setup["shadow_version"]

    old, new = (Model.assemble(small_site(), {"weights": bytes(size)}, "a", "b", 0) for size in (1, 3_000_000))
    assert "was changed" in upload(new.files | {"weights": b"other"}).json()["detail"]
    assert "model.json" in upload({"weights": b""}).json()["detail"]
    assert "plain names" in upload(new.files | {"../weights": b""}).json()["detail"]
    assert upload({"model.json": b'{"a":' * 100_000}).status_code == 422
    assert [ok(upload(model.files))["state"] for model in (old, new)] == ["stored", "stored"]

    assert change("promote", version=old.version) == (old.version, None)
    assert change("shadow", version=new.version) == (old.version, new.version)
    states = {item["version"]: item["state"] for item in ok(api.get(f"{SITE}/models"))["items"]}
    assert states == {old.version: "in_force", new.version: "shadow"}
    assert change("promote") == (new.version, None)
    assert change("roll-back") == (old.version, None)
    actions = [entry["action"].removeprefix("model.") for entry in audited(api, "model.")]
    assert actions == ["roll_back", "promote", "shadow", "promote", "add", "add"]


def test_an_administrator_adds_tests_and_removes_a_destination(mine):
    with webhook_receiver() as platform:
        added = ok(mine.post(f"{SITE}/destinations", json={"name": "Platform", "address": platform.url}))
        assert added["secret"] and added["secret"] not in mine.get(f"{SITE}/destinations").text
        path = f"{SITE}/destinations/{added['destination_id']}"
        test = ok(mine.post(f"{path}/test"))

        def outcomes():
            return {item["message_id"]: item["status"] for item in ok(mine.get(f"{path}/deliveries"))["items"]}

        eventually(lambda: outcomes()[test["message_id"]] == "delivered")
    ok(mine.put("/v1/sites/new/file", json={"text": PROMPT_SITE.replace("small", "new"), "reason": "Another"}))
    assert mine.delete(path.replace("small", "new")).status_code == 404
    ok(mine.delete(path, params={"reason": "Switched off"}))
    assert ok(mine.get(f"{SITE}/destinations"))["items"] == []
    assert ok(signed_in(mine, "officer", "engineer").get(f"{SITE}/audit"))["items"] == []
    assert [entry["action"] for entry in audited(mine, "destination.")] == [
        f"destination.{action}" for action in ("remove", "test", "add")
    ]
