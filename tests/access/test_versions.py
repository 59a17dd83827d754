"""Changes against the version that was seen, their consequences, and the words in which they are recorded."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
import yaml

from firedamp.access import Caller
from firedamp.clock import DAY_MS, now_ms
from firedamp.errors import Conflict
from firedamp.models import Model
from firedamp.site import parse_site
from firedamp_presentation.wording import local
from firedamp_reporting_api.actions.site_edits import edited, remove_sensor, set_sensor_keys
from firedamp_reporting_api.store import people
from tests.support.people import OTHER_SITE, PASSWORD, PROMPT_SITE, add_user, limit_alarm, ok, send

SITE = "/v1/sites/small"
LIMITS = f"{SITE}/sensors/FACE/limits"
WHY = {"reason": "Ordered"}


def seen(api, path):
    return {"If-Match": api.get(path).headers["ETag"]}


def refusal(response):
    return f"{response.status_code} {response.json()['detail']}"


def add_model(api, text):
    model = Model.assemble(parse_site(text), {}, "2020-01-06", "2020-01-08", seed=0)
    return api.post(f"{SITE}/models", files=[("files", file) for file in model.files.items()])


def text_of(api, path):
    page = api.get(path)
    assert page.status_code == 200
    return " ".join(unescape(re.sub("<[^>]+>", " ", page.text.partition("<main")[2])).split())


def test_a_stale_change_is_refused_with_what_changed_and_any_other_goes_through(api):
    old = seen(api, f"{SITE}/sensors")
    changed = ok(api.patch(LIMITS, json=WHY | {"warning": 0.8}, headers=old))
    assert changed["change"] == "Published site file 2 (FACE: warning limit from 1 to 0.8)"
    for method, path, body in [
        ("PATCH", "sensors/FACE/limits", {"warning": 1.0}),
        ("PUT", "file", {"text": PROMPT_SITE}),
        ("POST", "sensors/FACE/move", {"location": "Roof"}),
        *(("POST", f"sensors/FACE/{it}", {}) for it in ("replace", "retire", "take-out-of-service")),
        ("POST", "models/withdraw", {}),
    ]:
        refused = refusal(api.request(method, f"{SITE}/{path}", json=WHY | body, headers=old))
        assert re.match(r"412 .*\nadmin, .*FACE: warning limit from 1 to 0\.8\.", refused), path
    by_base = api.put(f"{SITE}/file", json=WHY | {"text": PROMPT_SITE, "base_version": 1})
    assert refusal(by_base).startswith("409 Version 2 is in force now (FACE: warning limit from 1 to 0.8)")
    for wrong in ('"999999"', "yesterday"):
        assert api.patch(LIMITS, json=WHY | {"warning": 1.0}, headers={"If-Match": wrong}).status_code == 412
    ok(api.patch(f"{SITE}/sensors/RETURN/limits", json=WHY | {"warning": 0.9}, headers=old))
    assert ok(api.patch(LIMITS, json=WHY | {"warning": 0.7}))["site_version"] == 4

    add_user(api, "Dan", "viewer")
    old = seen(api, "/v1/users")
    ok(api.patch("/v1/users/Dan", json={"disabled": True}, headers=old))
    assert "Changed the user Dan. Disabled." in refusal(
        api.patch("/v1/users/Dan", json={"disabled": False}, headers=old)
    )
    twin = {"name": "dan", "password": PASSWORD, "roles": {}}
    assert refusal(api.post("/v1/users", json=twin)) == "409 There is already a user named Dan."


def test_of_two_changes_against_one_version_only_one_is_made(api):
    old = seen(api, f"{SITE}/sensors")
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda it: api.patch(LIMITS, json=WHY | {"warning": it}, headers=old), (0.6, 0.7, 0.8, 0.9))
        assert sorted(answer.status_code for answer in answers) == [200, 412, 412, 412]


@pytest.mark.parametrize("database", ["api", pytest.param("postgres", marks=pytest.mark.servers)])
def test_two_administrators_cannot_both_be_removed_at_once(request, database):
    engine, by = request.getfixturevalue(database).engine, Caller("test", "command")
    with engine.begin() as connection:
        for user in people.list_users(connection):
            connection.execute(people.users.delete().filter_by(name=user.name))
        for name in ("ann", "bob"):
            people.add_user(connection, by, name, "hash", {"*": "administrator"})

    def remove(name, **change):
        with engine.begin() as connection:
            people.change_user(connection, by, name, **change)

    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(remove, "ann", disabled=True), pool.submit(remove, "bob", roles={"*": "viewer"})]
    (refused,) = filter(None, (it.exception() for it in tries))
    assert isinstance(refused, Conflict)
    assert "is the last administrator" in str(refused)


def test_a_change_says_what_else_it_will_do(api):
    slip = WHY | {"warning": 13, "alarm": 150}
    assert "FACE would have its alarm limit at 150.0 %CH4" in refusal(api.patch(LIMITS, json=slip))
    assert api.put(f"{SITE}/file", json=WHY | {"text": PROMPT_SITE.replace("1.5", "15")}).status_code == 409
    assert ok(api.get(SITE))["setup"]["site_version"] == 1
    ok(api.patch(LIMITS, json=slip, params={"confirmed": True}))
    crossed = refusal(api.patch(LIMITS, json=WHY | {"alarm": 2}))
    assert crossed == "422 The alarm limit of FACE: 2 is below warning, 13."

    assert "trained for other, not small" in refusal(add_model(api, OTHER_SITE))
    version = ok(add_model(api, PROMPT_SITE))["version"]
    ok(api.post(f"{SITE}/models/promote", json=WHY | {"version": version}))
    asked = api.post(f"{SITE}/sensors/BARO/retire", json=WHY, params={"confirmed": False})
    assert asked.json()["consequences"] == [
        "BARO will no longer be watched.",
        f"Model {version} will be withdrawn, because it no longer fits the site.",
    ]
    assert ok(api.get(SITE))["setup"]["model_version"] == version
    ok(api.post(f"{SITE}/sensors/BARO/retire", json=WHY))
    assert "Retired It is no longer watched" in text_of(api, "/sites/small/meters/BARO")
    assert api.get("/sites/small/meters/NEVER").status_code == 404


def test_an_edit_keeps_comments_and_names_and_leaves_other_sensors_alone():
    text = """# Agreed with the inspector
site: small  # the east face
timezone: UTC
interval_s: 10
baseline_s: 600
silent_after_s:
sensors:
  # Intake
  NO: &methane {subsystem: methane, warning: 1.0, alarm: 1.5}  # new in May
  007: *methane
  1.10:
    subsystem: methane
    warning: 1.0  # by order 7
  # Return
  LAST: {<<: *methane, target: true}
airflow:
  - [NO, 1.10, LAST]  # main road
  - [1.10]
"""

    def edit(file):
        set_sensor_keys(file, "NO", {"warning": 0.8, "alarm": None, "location": "null"})
        set_sensor_keys(file, "LAST", {"alarm": None})

    lowered = edited(text, lambda file: set_sensor_keys(file, "1.10", {"warning": 0.9}))
    assert lowered == text.replace("1.0  # by", "0.9  # by")
    after = edited(edited(text, edit), lambda file: remove_sensor(file, "1.10"))
    assert set(re.findall("#.*", text)) - set(re.findall("#.*", after)) == {"# by order 7"}
    site = parse_site(after)
    limits = {name: (it.warning, it.alarm, it.location) for name, it in site.sensors.items()}
    assert limits == {"NO": (0.8, None, "null"), "007": (1.0, 1.5, ""), "LAST": (1.0, None, "")}
    assert site.airflow == (("NO", "LAST"),)
    as_json = edited(yaml.safe_dump(yaml.safe_load(PROMPT_SITE), default_style='"'), lambda file: None)
    assert parse_site(as_json) == parse_site(PROMPT_SITE)


def test_the_audit_log_reads_plainly_on_the_sites_clock_and_is_filtered_by_day(api):
    ok(api.put(f"{SITE}/file", json=WHY | {"text": PROMPT_SITE.replace("UTC", "Pacific/Kiritimati")}))
    ok(api.patch(LIMITS, json=WHY | {"alarm": None}))
    until = ok(api.post(f"{SITE}/sensors/AIR/take-out-of-service", json=WHY | {"hours": 1}))["until"]
    add_user(api, "dan", "engineer", "*")
    zone = parse_site(PROMPT_SITE.replace("UTC", "Pacific/Kiritimati")).timezone
    today, tomorrow = (local(now_ms() + days * DAY_MS, zone).date() for days in (0, 1))
    log = text_of(api, f"/sites/small/audit?start={today}&end={tomorrow}")
    assert "FACE: alarm limit from 1.5 to none" in log
    assert re.search(
        rf"Took AIR out of service Ordered Until: .*, {(int(until[11:13]) + 14) % 24:02}:{until[14:16]}", log
    )
    assert "No entry matches" in text_of(api, f"/sites/small/audit?end={today.replace(year=today.year - 4)}")
    everything = text_of(api, "/admin/audit")
    assert "Roles: engineer at every site" in everything
    assert not re.search(r"[{}\[\]_]|None|False|\d\dZ", everything)
    wrong = api.put(f"{SITE}/file", json=WHY | {"text": PROMPT_SITE.replace("small", "a b")})
    assert "a character that is not allowed" in refusal(wrong)


def test_an_alarm_takes_comments_at_any_time_and_its_version_is_its_revision(mine):
    send(mine, FACE=1.2)
    path = f"/v1/alarms/{limit_alarm(mine, 'FACE')['alarm_id']}"
    old = seen(mine, path)
    send(mine, FACE=1.6)
    limit_alarm(mine, "FACE", severity="alarm")
    assert refusal(mine.post(f"{path}/acknowledge", headers=old)).startswith("412")
    ok(mine.post(f"{path}/acknowledge", headers=seen(mine, path), json={"comment": "Stopped"}))
    ok(mine.post(f"{path}/acknowledge", json={"comment": "Second"}))
    send(mine, FACE=1.2)
    assert limit_alarm(mine, "FACE", change="eased", answered_by="admin", answer="Stopped")["user"] is None
    send(mine, FACE=0.3)
    limit_alarm(mine, "FACE", state="normal")
    ok(mine.post(f"{path}/comments", json={"comment": "Afterwards"}))
    assert [it["comment"] for it in ok(mine.get(f"{path}/comments"))["items"]] == ["Second", "Afterwards"]


def test_within_a_grade_the_site_that_is_furthest_past_its_limit_comes_first(mine):
    ok(mine.put("/v1/sites/other/file", json=WHY | {"text": PROMPT_SITE.replace("small", "other")}))
    send(mine, "other", FACE=1.6, RETURN=1.6)
    send(mine, FACE=4.5)
    ok(mine.post(f"/v1/alarms/{limit_alarm(mine, 'FACE')['alarm_id']}/acknowledge"))
    assert re.findall(r'id="site-(\w+)" class="standing red', mine.get("/").text) == ["small", "other"]
