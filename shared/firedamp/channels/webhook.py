"""Signed JSON for machines, by the Standard Webhooks specification."""

import asyncio
import secrets
import ssl
from base64 import b64encode
from datetime import UTC, datetime
from functools import cache

import httpx
import standardwebhooks

from firedamp.channels.base import Channel, Notice, Outcome, silence_logs, utc
from firedamp.errors import InputError
from firedamp.schemas.codec import encode

PAYLOAD_VERSION = 1
TIMEOUT_S = 10.0

silence_logs("httpx", "httpcore")


@cache
def _trusted_authorities() -> ssl.SSLContext:
    return ssl.create_default_context()  # the system's, which is where a mine keeps its own


def _payload(notice: Notice) -> bytes:
    data: dict[str, object] = {"site": notice.site}
    if notice.alarm:
        data["alarm"] = notice.alarm
    if notice.type == "heartbeat":
        data["active_alarms"] = notice.active_alarms
    return encode({"version": PAYLOAD_VERSION, "type": notice.type, "timestamp": utc(notice.time_ms), "data": data})


class Webhook(Channel):
    wants = "everything"

    @staticmethod
    def check(address: str) -> str:
        try:
            url = httpx.URL(address)
            if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16:
                return f"{url.scheme}://{url.netloc.decode()}"
        except (httpx.InvalidURL, ValueError):
            pass
        raise InputError("A webhook's address looks like https://host/path.")

    @staticmethod
    def new_secret() -> str:
        return "whsec_" + b64encode(secrets.token_bytes(32)).decode()

    async def send(self, notice: Notice) -> Outcome:
        body, now = _payload(notice), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": notice.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": standardwebhooks.Webhook(self.secret).sign(notice.id, now, body.decode()),
        }
        try:
            async with (
                asyncio.timeout(TIMEOUT_S),
                httpx.AsyncClient(verify=_trusted_authorities(), follow_redirects=False, timeout=None) as client,
                client.stream("POST", self.address, content=body, headers=headers) as response,  # its body is not read
            ):
                return Outcome(response.is_success, f"HTTP {response.status_code}")
        except TimeoutError:
            return Outcome(False, f"No answer within {TIMEOUT_S:g} s", answered=False)
        except httpx.HTTPError as error:
            return Outcome(False, f"No answer: {type(error).__name__}", answered=False)
