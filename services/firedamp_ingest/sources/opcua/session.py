"""One session with a server. Nothing of it is reused: after any trouble, a new one starts from scratch."""

import asyncio
import time
from contextlib import suppress
from datetime import datetime
from itertools import count
from typing import Any, NoReturn

import structlog
from asyncua import Client, ua

from firedamp.clock import YEARS, now_ms
from firedamp.site import Site
from firedamp_ingest.intake.devices import Deliver
from firedamp_ingest.sources.opcua.security import SESSION_TIMEOUT_MS
from firedamp_ingest.sources.opcua.tags import NotificationBuffer

PUBLISH_MS = 200
KEEP_ALIVE_MS = 1000
QUEUE_SIZE = 100  # changes of one tag that the server keeps for us between two publications
DEAD_AFTER_S = 5.0
RETRY_TAGS_S = 5.0

_CLOCK = ua.NodeId(ua.ObjectIds.Server_ServerStatus_CurrentTime)
_CLOCK_HANDLE = 1
_GONE = ua.StatusCodes.BadNodeIdUnknown
# Without this filter, a server says nothing of a fresh reading that equals the last one.
_EVERY_READING = ua.DataChangeFilter(Trigger=ua.DataChangeTrigger.StatusValueTimestamp)

log = structlog.get_logger()


def _ms(moment: datetime | None) -> int | None:
    """A server without a time for a value gives none, or the start of its own calendar in 1601."""
    return round(moment.timestamp() * 1000) if moment and moment.year in YEARS else None


class Session:
    """The server's clock is subscribed beside the tags. Its changes, or else keep-alives, show a live subscription."""

    def __init__(self, site: Site, client: Client) -> None:
        self._site, self._client = site, client
        self._tags = NotificationBuffer(site)
        self._wake_up = asyncio.Event()
        self._ended = False
        self._handles = count(_CLOCK_HANDLE + 1)
        self._sensors: dict[int, str] = {}  # by our handle
        self._items: dict[str, int] = {}  # the server's handle of each
        self._wanted = {name: sensor.tag for name, sensor in site.sensors.items() if sensor.tag}
        self._missing = set(self._wanted)
        self._reported: set[str] = set()

    async def run(self, deliver: Deliver) -> NoReturn:
        self._note_clock(await self._client.get_node(_CLOCK).read_value())
        parameters = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=PUBLISH_MS,
            RequestedMaxKeepAliveCount=KEEP_ALIVE_MS // PUBLISH_MS,
            RequestedLifetimeCount=SESSION_TIMEOUT_MS // PUBLISH_MS,
            PublishingEnabled=True,
        )
        subscription = await self._client.create_subscription(parameters, self)
        await subscription.create_monitored_items([self._request(_CLOCK_HANDLE, _CLOCK, None)])
        retry_at, heard_at = 0.0, time.monotonic()
        while not self._ended:
            if self._missing and time.monotonic() >= retry_at:
                await self._subscribe_missing(subscription)
                retry_at = time.monotonic() + RETRY_TAGS_S
            with suppress(TimeoutError):  # A keep-alive calls no handler, so it has to be looked for.
                async with asyncio.timeout(KEEP_ALIVE_MS / 1000):
                    await self._wake_up.wait()
            self._wake_up.clear()
            published_at = subscription.last_publish_at or heard_at
            alive, heard_at = published_at > heard_at and not self._ended, published_at
            for received in self._tags.take(now_ms(), alive):
                deliver(received)
            if time.monotonic() - heard_at > DEAD_AFTER_S:
                raise ConnectionError(f"the subscription sent nothing for {DEAD_AFTER_S:g} s")
        raise ConnectionError("the subscription was ended")

    async def _subscribe_missing(self, subscription: Any) -> None:
        namespaces = await self._client.get_namespace_array()
        names, self._missing = sorted(self._missing), set()
        requests = {}
        for name in names:
            if name in self._items:
                await self._unsubscribe(subscription, name)
            handle = next(self._handles)
            self._sensors[handle] = name
            trigger = None if self._site.sensors[name].changes_only else _EVERY_READING
            requests[name] = self._request(handle, _node_id(self._wanted[name], namespaces), trigger)
        results = await subscription.create_monitored_items(requests.values())
        for (name, request), result in zip(requests.items(), results, strict=True):
            if isinstance(result, ua.StatusCode):
                del self._sensors[request.RequestedParameters.ClientHandle]
                self._lose(name, result)
            else:
                self._items[name] = result
                self._reported.discard(name)

    async def _unsubscribe(self, subscription: Any, name: str) -> None:
        self._sensors = {handle: other for handle, other in self._sensors.items() if other != name}
        try:
            await subscription.unsubscribe(self._items.pop(name))
        except ua.UaStatusCodeError as error:
            log.debug("the server had dropped the tag itself", site=self._site.site, sensor=name, cause=str(error))

    def _request(self, handle: int, node: ua.NodeId, trigger: ua.DataChangeFilter | None) -> Any:
        parameters = ua.MonitoringParameters(
            ClientHandle=handle,
            SamplingInterval=min(self._site.interval_ms, 1000),
            QueueSize=QUEUE_SIZE,
            DiscardOldest=True,
        )
        if trigger:
            parameters.Filter = trigger
        return ua.MonitoredItemCreateRequest(
            ItemToMonitor=ua.ReadValueId(NodeId=node, AttributeId=ua.AttributeIds.Value),
            MonitoringMode=ua.MonitoringMode.Reporting,
            RequestedParameters=parameters,
        )

    def _lose(self, name: str, status: ua.StatusCode) -> None:
        self._missing.add(name)
        self._tags.note(name, None, status.value, None, now_ms())
        if name not in self._reported:
            self._reported.add(name)
            log.warning("cannot read an OPC UA tag", site=self._site.site, sensor=name, status=status.name)

    def _note_clock(self, moment: datetime | None) -> None:
        self._tags.note_clock(_ms(moment) or now_ms(), now_ms())

    # asyncua calls these two by name.

    def datachange_notification(self, _node: Any, value: Any, change: Any) -> None:
        handle, data = change.monitored_item.ClientHandle, change.monitored_item.Value
        status = data.StatusCode or ua.StatusCode()
        if handle == _CLOCK_HANDLE:
            self._note_clock(value)
        elif (name := self._sensors.get(handle)) and status.value == _GONE:
            self._lose(name, status)
        elif name:
            source_ms = _ms(data.SourceTimestamp) or _ms(data.ServerTimestamp)
            self._tags.note(name, value, status.value, source_ms, now_ms())
        self._wake_up.set()

    def status_change_notification(self, _status: Any) -> None:
        self._ended = True
        self._wake_up.set()


def _node_id(tag: str, namespaces: list[str]) -> ua.NodeId:
    """A tag that names nothing becomes the null node, which the server refuses like any unknown one."""
    try:
        node = ua.NodeId.from_string(tag)
        uri = getattr(node, "NamespaceUri", None)
        return ua.NodeId(node.Identifier, namespaces.index(uri) if uri else node.NamespaceIndex)
    except (ua.UaError, ValueError):
        return ua.NodeId()
