"""Every route of every service, with no credentials, with each role, and with another site's."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from tests.support.live import live
from tests.support.people import OTHER_SITE, PROMPT_SITE, browser, limit_alarm, ok, send, signed_in, with_token

VIEWERS = {"read token", "viewer", "dispatcher", "engineer", "administrator"}
DISPATCHERS = {"dispatcher", "engineer", "administrator"}
ENGINEERS = {"engineer", "administrator"}
OUTSIDERS = {"other site's token", "other site's administrator"}
SIGNED_IN = VIEWERS | OUTSIDERS | {"write token"}
STRANGERS = {"nobody", "made-up token", "revoked token", "made-up cookie"}

# The first that matches says who is let in, beside the administrator of all sites. A new route that reads a site's data
# is covered as it is; any other fails until it is listed.
LET_IN = {
    r"GET /(healthz|readyz|metrics|openapi\.json|sign-in|style\.css|favicon\.ico|static/.*)|POST /v1/session": SIGNED_IN
    | STRANGERS,
    r"\w+ /v1/session.*|GET /(v1/sites|v1/stream)?": SIGNED_IN,
    r"GET /(pulse|alarms|account)": SIGNED_IN,
    r"\w+ /v1/(users|tokens|audit).*|GET /admin/.*": set(),
    r"GET /sites/{site}/(setup|sources|audit|plan)": ENGINEERS,
    r"\w+ (/v1)?/sites/{site}/destinations.*": {"administrator"},
    r"POST /v1/sites/{site}/readings": {"write token", "administrator"},
    r"POST /v1/alarms/.*|POST /v1/sites/{site}/(notes|calibrations.*|reopen|.*/return-to-service)": DISPATCHERS,
    r"\w+ /v1/sites/{site}/(file|audit|close|.*/(limits|move|replace|retire|take-out-of-service))": ENGINEERS,
    r"POST /v1/sites/{site}/exceedances/.*/findings": DISPATCHERS,
    r"POST /v1/sites/{site}/.*/clear-suspicion": ENGINEERS,
    r"(PUT|POST|DELETE) /v1/sites/{site}/plan.*": ENGINEERS,
    r"POST /v1/sites/{site}/outlook/plans": DISPATCHERS,
    r"POST /v1/sites/{site}/models.*": ENGINEERS,
    r"GET (/v1)?/(sites/{site}|alarms/{alarm_id}).*": VIEWERS,
}


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    with live(tmp_path_factory.mktemp("data"), sites=(PROMPT_SITE, OTHER_SITE)) as client:
        send(client, FACE=1.2)
        yield client


def callers(mine):
    revoked = with_token(mine, "administer", "*")
    ok(mine.delete(f"/v1/tokens/{revoked.token_id}"))
    return {
        "nobody": browser(mine),
        "made-up token": browser(mine, headers={"Authorization": "Bearer fd_made_up"}),
        "made-up cookie": browser(mine, cookies={"firedamp_session": "made-up"}),
        "revoked token": revoked,
        "read token": with_token(mine, "read"),
        "write token": with_token(mine, "write"),
        "other site's token": with_token(mine, "administer", "other"),
        "other site's administrator": signed_in(mine, "outsider", "administrator", "other"),
        **{role: signed_in(mine, role, role) for role in ("viewer", "dispatcher", "engineer", "administrator")},
        "admin": mine,
    }


def test_each_route_lets_in_exactly_those_that_it_should(mine):
    clients = callers(mine)
    named = {"site": "small", "sensor": "FACE", "alarm_id": limit_alarm(mine, "FACE")["alarm_id"], "action": "promote"}
    routes = [
        f"{method} {route.path_format}"
        for route in iter_route_contexts(mine.app.routes)
        for method in (route.methods or {"GET"}) - {"HEAD"}
    ]
    assert len(routes) > 50
    wrong = []
    for route in sorted(routes, key=lambda route: route == "DELETE /v1/session"):
        expected = next((who for pattern, who in LET_IN.items() if re.fullmatch(pattern, route)), None)
        if expected is None:
            wrong.append(f"{route}: say in LET_IN who may use it")
            continue
        method, path = re.sub(r"{(\w+)}", lambda name: named.get(name[1], "1"), route).split()
        for who, client in clients.items():
            # A stream never ends, so only its head is asked for. No route accepts this body, so nothing changes.
            answer = client.request("HEAD" if path.endswith("/stream") else method, path, json=[0])
            sent_to_sign_in = answer.headers.get("Location", "").startswith("/sign-in")
            status = 401 if sent_to_sign_in else answer.status_code
            refusal = None if who in expected | {"admin"} else 401 if who in STRANGERS else 403
            if (status if status in (401, 403, 405) or status >= 500 else None) != refusal:
                wrong.append(f"{route} answers {status} to {who}")
            if who not in VIEWERS | {"admin"} and "FACE" in answer.text and path != "/openapi.json":
                wrong.append(f"{route} shows the site's data to {who}")
    assert not wrong, "\n".join(wrong)
