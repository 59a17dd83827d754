"""People and their doings, on a live Firedamp."""

from fastapi.testclient import TestClient

from firedamp.clock import now_ms
from firedamp_reporting_api.times import format_time
from tests.support.live import eventually
from tests.support.mines import RESTING, SMALL_SITE

PASSWORD = "a long passphrase"
OTHER_SITE = SMALL_SITE.replace("site: small", "site: other")
# Frames are passed on at once, and a limit alarm returns at the first calm reading.
PROMPT_SITE = SMALL_SITE + "source: {grace_s: 0}\ndetection: {off_delay_s: 0}\n"


def ok(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json() if response.content else None


def browser(api, address="192.0.2.1", **options):
    """Another client of the same app, with no credentials. The address is only a label: no socket is opened."""
    client = TestClient(api.app, client=(address, 50_000), follow_redirects=False, **options)
    client.portal = api.portal
    return client


def add_user(api, name, role, site="small", **more):
    ok(api.post("/v1/users", json={"name": name, "password": PASSWORD, "roles": {site: role}, **more}))


def sign_in(client, name, password=PASSWORD):
    response = client.post("/v1/session", json={"name": name, "password": password})
    if response.is_success:
        client.headers["X-CSRF-Token"] = response.json()["csrf_token"]
    return response


def signed_in(api, name, role, site="small", **more):
    add_user(api, name, role, site, **more)
    client = browser(api)
    ok(sign_in(client, name))
    return client


def with_token(api, scope, site="small"):
    issued = ok(api.post("/v1/tokens", json={"name": f"{scope} token", "sites": [site], "scopes": [scope]}))
    client = browser(api, headers={"Authorization": f"Bearer {issued['token']}"})
    client.token_id = issued["token_id"]
    return client


def send(api, site="small", ago_s=0, **values):
    """A frame in which the other sensors rest. Returns once it is the site's latest."""
    time = format_time(now_ms() - round(ago_s * 1000))
    ok(api.post(f"/v1/sites/{site}/readings", json={"frames": [{"time": time, "values": RESTING | values}]}))
    eventually(lambda: ok(api.get(f"/v1/sites/{site}/status"))["last_reading"] == time)


def limit_alarm(api, sensor, **expected):
    """The sensor's newest limit alarm, once there is one with these values."""

    def newest():
        found = ok(api.get("/v1/sites/small/alarms", params={"kind": "limit", "sensor": sensor}))["items"]
        return found and expected.items() <= found[0].items() and found[0]

    return eventually(newest)


def audited(api, action=""):
    """Newest first."""
    return ok(api.get("/v1/audit", params={"action": action}))["items"]
