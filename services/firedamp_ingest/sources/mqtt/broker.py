"""One connection to a broker. Nothing of it is reused: after any trouble, a new one starts from scratch."""

import asyncio
import secrets
import ssl
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from firedamp.site.protocols import MqttSettings
from firedamp_ingest.intake.logins import login_for

KEEP_ALIVE_S = 3  # a broker that has vanished is noticed within twice this
TIMEOUT_S = 5
GATHER_S = 0.1
MAX_WAITING = 100_000
FILTERS_IN_A_REQUEST = 100


class Published(NamedTuple):
    topic: str
    payload: bytes
    retained: bool


@asynccontextmanager
async def open_broker(site: str | None, settings: MqttSettings, filters: list[str]) -> AsyncIterator["Broker"]:
    broker = Broker(site, settings, filters)
    try:
        await asyncio.to_thread(broker.connect)
        yield broker
    finally:
        await asyncio.to_thread(broker.close)


class Broker:
    """The library calls the `_on` methods from a thread of its own."""

    def __init__(self, site: str | None, settings: MqttSettings, filters: list[str]) -> None:
        self._url, self._filters = urlsplit(settings.url), filters
        self._waiting: deque[Published] = deque()
        self._requested: dict[int | None, list[str]] = {}
        self._trouble: str | None = None
        self._is_closed = False
        self.refused: list[str] = []
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, f"firedamp{secrets.token_hex(7)}", reconnect_on_failure=False
        )
        client.connect_timeout = TIMEOUT_S
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message, client.on_disconnect = self._on_message, self._on_disconnect
        if is_encrypted := self._url.scheme == "mqtts":
            client.tls_set_context(ssl.create_default_context(cadata=settings.ca_certificate))
        if login := login_for(site, settings.url):
            client.username_pw_set(login.username, login.password.get_secret_value())
        self._port = self._url.port or (8883 if is_encrypted else 1883)

    def connect(self) -> None:
        self._client.connect(self._url.hostname or "", self._port, KEEP_ALIVE_S)
        if self._is_closed:  # while it was connecting
            self._client.disconnect()
        else:
            self._client.loop_start()

    def close(self) -> None:
        self._is_closed = True
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic: str, payload: bytes) -> None:
        self._client.publish(topic, payload)

    async def gather(self) -> list[Published]:
        """What comes in a short while. It fails once all that came before the connection ended has been taken."""
        await asyncio.sleep(GATHER_S)
        if self._trouble and not self._waiting:
            raise ConnectionError(self._trouble)
        return [self._waiting.popleft() for _ in range(len(self._waiting))]

    def _on_connect(self, client: Client, _user: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._trouble = f"the broker refused the connection: {reason}"
            return
        for start in range(0, len(self._filters), FILTERS_IN_A_REQUEST):
            filters = self._filters[start : start + FILTERS_IN_A_REQUEST]
            self._requested[client.subscribe([(it, 1) for it in filters])[1]] = filters

    def _on_subscribe(self, _client: Client, _user: Any, request: int, reasons: list[Any], _properties: Any) -> None:
        answers = zip(self._requested.pop(request, ()), reasons, strict=False)
        self.refused += [it for it, reason in answers if reason.is_failure]

    def _on_message(self, client: Client, _user: Any, message: MQTTMessage) -> None:
        if len(self._waiting) >= MAX_WAITING:
            self._trouble = "the broker sends faster than Firedamp can read"
            client.disconnect()
        self._waiting.append(Published(message.topic, bytes(message.payload), message.retain))

    def _on_disconnect(self, _client: Client, _user: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self._trouble = self._trouble or f"the connection to the broker ended: {reason}"
