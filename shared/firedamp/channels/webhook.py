"""Signed JSON for machines, by the Standard Webhooks specification."""

import asyncio
import secrets
import ssl
from base64 import b64encode
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache

import httpx
import standardwebhooks

from firedamp.channels.base import Channel, Notice, Outcome, silence_logs
from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.schemas.codec import encode
from firedamp.translation import _

PAYLOAD_VERSION = 1
TIMEOUT_S = 10.0
THROTTLE_MS = 10_000  # after a 429 that does not say how long to wait

silence_logs("httpx", "httpcore")


@cache
def _trusted_authorities() -> ssl.SSLContext:
    return ssl.create_default_context()  # the system's, which is where a mine keeps its own


def _payload(notice: Notice) -> bytes:
    data: dict[str, object] = {"site": notice.site}
    if notice.alarm:
        data["alarm"] = notice.alarm
    if notice.outlook:
        data["outlook"] = notice.outlook
    if notice.type == "heartbeat":
        data["active_alarms"] = notice.active_alarms
    timestamp = datetime.fromtimestamp(notice.time_ms / 1000, UTC)
    return encode({"version": PAYLOAD_VERSION, "type": notice.type, "timestamp": timestamp, "data": data})


def _outcome(response: httpx.Response) -> Outcome:
    status, result = response.status_code, f"HTTP {response.status_code}"
    if response.is_success:
        return Outcome(True, result)
    if status == httpx.codes.GONE:
        return Outcome(False, result, reached=False, gone=True)
    wait_ms = _retry_after_ms(response.headers.get("retry-after", ""))
    if not wait_ms and status == httpx.codes.TOO_MANY_REQUESTS:
        wait_ms = THROTTLE_MS
    return Outcome(False, result, reached=not wait_ms, retry_after_ms=wait_ms)


def _retry_after_ms(header: str) -> int:
    """The header holds seconds or a date. One that cannot be read is ignored."""
    try:
        if header.isdecimal():
            return int(header) * 1000
        until = parsedate_to_datetime(header)
        return max(0, round(until.replace(tzinfo=until.tzinfo or UTC).timestamp() * 1000) - now_ms())
    except (ValueError, OverflowError):
        return 0


class Webhook(Channel):
    wants = "everything"
    every_change = True

    @staticmethod
    def check(address: str) -> str:
        try:
            url = httpx.URL(address)
            if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16:
                return f"{url.scheme}://{url.netloc.decode()}"
        except (httpx.InvalidURL, ValueError):
            pass
        raise InputError(_("A webhook's address looks like https://host/path."))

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
                return _outcome(response)
        except TimeoutError:
            return Outcome(False, f"No answer within {TIMEOUT_S:g} s")
        except httpx.HTTPError as error:
            reached = not isinstance(error, httpx.ConnectError)
            return Outcome(False, f"No answer: {type(error).__name__}", reached=reached)
