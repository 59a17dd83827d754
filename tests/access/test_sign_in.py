import stat

import pytest
import yaml
from click.testing import CliRunner
from fastapi import FastAPI
from fastapi.testclient import TestClient
from sqlalchemy import event, exc

from firedamp.clock import now_ms
from firedamp.runtime.local import LocalBackend
from firedamp.store.tables import audit_log
from firedamp.web import callers
from firedamp_cli.main import main
from firedamp_reporting_api.service import mount
from firedamp_reporting_api.store import sessions
from tests.support.live import eventually
from tests.support.people import PASSWORD, add_user, audited, browser, ok, sign_in, signed_in, with_token

NOTES = "/v1/sites/small/notes"


def hours_pass(monkeypatch, hours):
    for module in (sessions.__name__, "firedamp.store.callers"):
        monkeypatch.setattr(f"{module}.now_ms", lambda: now_ms() + round(hours * 3_600_000))
    monkeypatch.setattr(callers, "CACHE_S", 0)


def test_a_first_start_is_closed_and_leaves_the_way_in_in_a_private_file(tmp_path, monkeypatch):
    monkeypatch.setenv("FIREDAMP_ADMIN_TOKEN", "")

    def start():
        app = FastAPI()
        mount(app, LocalBackend(tmp_path))
        return TestClient(app)

    client, file = start(), tmp_path / "first-sign-in.txt"
    assert [client.get("/v1/sites", headers=h).status_code for h in ({}, {"Authorization": "Bearer  "})] == [401, 401]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    way_in = yaml.load(file.read_text(), yaml.BaseLoader)
    file.unlink()

    client = start()
    assert not file.exists()
    ok(client.get("/v1/users", headers={"Authorization": f"Bearer {way_in['token']}"}))
    ok(sign_in(client, way_in["name"], way_in["password"]))
    ok(client.get("/v1/users"))


def test_a_dispatcher_signs_in_works_and_signs_out(api):
    add_user(api, "dispatcher", "dispatcher")
    console = browser(api)
    assert sign_in(console, "dispatcher", "a wrong password").text == sign_in(console, "nobody").text
    cookie = sign_in(console, "dispatcher").headers.get_list("set-cookie")[0]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert ok(console.post(NOTES, json={"text": "<b>All quiet</b>"}))["who"] == "dispatcher"
    assert [note["text"] for note in ok(console.get(NOTES))["items"]] == ["<b>All quiet</b>"]

    copied = browser(api, cookies=dict(console.cookies))
    ok(copied.get(NOTES))
    ok(console.delete("/v1/session"))
    assert copied.get(NOTES).status_code == 401
    assert [entry["action"] for entry in audited(api, "session.")] == [
        "session.end",
        "session.start",
        "session.refused",
    ]


def test_cookies_set_over_tls_never_leave_it(api):
    add_user(api, "dispatcher", "dispatcher")
    cookies = sign_in(browser(api, base_url="https://testserver"), "dispatcher").headers.get_list("set-cookie")
    assert len(cookies) == 2 and all("Secure" in cookie for cookie in cookies)


def test_another_web_site_cannot_act_with_the_cookie_or_sign_the_browser_in(api):
    console, colleague = signed_in(api, "dispatcher", "dispatcher"), signed_in(api, "colleague", "dispatcher")
    forged = browser(api, cookies=dict(console.cookies))
    for headers in ({}, {"X-CSRF-Token": colleague.headers["X-CSRF-Token"]}):
        assert forged.post(NOTES, json={"text": "forged"}, headers=headers).status_code == 403
    as_a_form_sends_it = {"Content-Type": "text/plain"}
    body = f'{{"name": "colleague", "password": "{PASSWORD}"}}'
    assert forged.post("/v1/session", content=body, headers=as_a_form_sends_it).status_code == 422


def test_wrong_passwords_from_outside_are_stopped_and_do_not_lock_the_control_room_out(api, monkeypatch):
    add_user(api, "night shift", "dispatcher")
    console = signed_in(api, "day shift", "dispatcher")
    ok(console.delete("/v1/session"))

    behind_the_same_proxy = browser(api)
    assert [sign_in(behind_the_same_proxy, "night shift", "guess").status_code for _ in range(6)] == [401] * 5 + [429]
    refusal = sign_in(behind_the_same_proxy, "night shift")
    assert refusal.status_code == 429 and 0 < int(refusal.headers["Retry-After"]) <= 300
    ok(sign_in(browser(api, "192.0.2.2"), "night shift"))

    from_everywhere = [sign_in(browser(api, f"198.51.100.{n}"), "night shift", "guess").status_code for n in range(27)]
    assert from_everywhere == [401] * 25 + [429] * 2
    assert sign_in(browser(api, cookies={"firedamp_browser": "made-up"}), "night shift").status_code == 429
    ok(sign_in(console, "night shift"))

    assert [sign_in(console, "day shift", "guess").status_code for _ in range(11)] == [401] * 10 + [429]
    hours_pass(monkeypatch, 0.1)
    ok(sign_in(behind_the_same_proxy, "night shift"))


def test_a_session_outlasts_a_shift_and_a_wall_display_never_signs_out(api, monkeypatch):
    console, wall = signed_in(api, "dispatcher", "dispatcher"), signed_in(api, "wall", "viewer", wall_display=True)
    hours_pass(monkeypatch, 16)
    api.app.state.authenticator.forget()
    ok(console.get(NOTES))
    hours_pass(monkeypatch, 3 * 365 * 24)
    assert console.get(NOTES).status_code == 401
    assert "Max-Age" in wall.get("/v1/session").headers["set-cookie"]
    assert api.patch("/v1/users/wall", json={"roles": {"small": "dispatcher"}}).status_code == 422


def test_changes_to_a_user_reach_their_open_session_at_once(api):
    console = signed_in(api, "dispatcher", "dispatcher")
    ok(console.post(NOTES, json={"text": "one"}))
    ok(api.patch("/v1/users/dispatcher", json={"roles": {"small": "viewer"}, "reason": "Moved to the lamp room"}))
    assert console.post(NOTES, json={"text": "two"}).status_code == 403
    (entry,) = audited(api, "user.change")
    assert (entry["who"], entry["reason"]) == ("admin", "Moved to the lamp room")
    assert entry["details"] == {"before": {"roles": {"small": "dispatcher"}}, "after": {"roles": {"small": "viewer"}}}

    ok(api.patch("/v1/users/dispatcher", json={"disabled": True}))
    assert console.get(NOTES).status_code == sign_in(console, "dispatcher").status_code == 401
    again = {"name": "dispatcher", "password": PASSWORD, "roles": {}}
    assert api.post("/v1/users", json=again).status_code == 409


def test_a_new_password_needs_the_old_one_and_ends_other_sessions(api):
    here, elsewhere = signed_in(api, "dispatcher", "dispatcher"), browser(api)
    ok(sign_in(elsewhere, "dispatcher"))
    change = {"password": PASSWORD, "new_password": "a different passphrase"}
    assert here.put("/v1/session/password", json=change | {"password": "wrong"}).status_code == 401
    ok(here.put("/v1/session/password", json=change))
    assert (here.get(NOTES).status_code, elsewhere.get(NOTES).status_code) == (200, 401)
    assert sign_in(elsewhere, "dispatcher").status_code == 401
    ok(sign_in(elsewhere, "dispatcher", change["new_password"]))


def test_a_token_is_looked_up_once_and_refused_as_soon_as_it_is_revoked(api, monkeypatch):
    monkeypatch.setattr(callers, "CACHE_S", 3600)
    api.app.state.authenticator.forget()
    reader, statements = with_token(api, "read"), []
    ok(reader.get("/v1/session"))
    event.listen(api.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    for _ in range(20):
        ok(reader.get("/v1/session"))
    assert not any("FROM tokens" in statement for statement in statements)
    ok(api.delete(f"/v1/tokens/{reader.token_id}"))
    assert reader.get(NOTES).status_code == 401


def test_commands_manage_users_and_tokens_of_a_running_firedamp(api, tmp_path):
    def firedamp(*arguments, typed=None):
        reason = [] if "list" in arguments else ["--reason", "Asked to"]
        return CliRunner().invoke(main, [*arguments, *reason, "--data", str(tmp_path)], input=typed)

    assert "10 to 200 characters" in firedamp("users", "add", "officer", "--role", "viewer", typed="short\n").output
    firedamp("users", "add", "officer", "--role", "small=engineer", "--role", "viewer", typed=f"{PASSWORD}\n")
    assert "small=engineer viewer" in firedamp("users", "list").output
    assert ok(sign_in(browser(api), "officer"))["scopes"] == {"small": ["engineer"], "*": ["read"]}
    assert "no user named nobody" in firedamp("users", "disable", "nobody").output

    token = firedamp("tokens", "issue", "historian", "--site", "small").output.strip()
    historian = browser(api, headers={"Authorization": f"Bearer {token}"})
    ok(historian.get(NOTES))
    listed = firedamp("tokens", "list").output
    assert token not in listed
    firedamp("tokens", "revoke", listed.splitlines()[1].split()[0])
    eventually(lambda: historian.get(NOTES).status_code == 401)
    assert [(entry["via"], entry["reason"]) for entry in audited(api, "token.")] == [("command", "Asked to")] * 2


@pytest.mark.parametrize("change", [audit_log.delete(), audit_log.update().values(who="somebody else")])
def test_the_database_refuses_to_alter_the_audit_log(api, change):
    with pytest.raises(exc.IntegrityError, match="append-only"), api.engine.begin() as connection:
        connection.execute(change)
