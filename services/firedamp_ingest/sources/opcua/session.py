"""One session with a server. Nothing of it is reused: after any trouble, a new one starts from scratch."""

import asyncio
import time
from contextlib import suppress
from datetime import datetime
from itertools import count
from typing import Any, NoReturn

import structlog
from asyncua import Client, ua

from firedamp.clock import now_ms
from firedamp_ingest.intake.devices import Link
from firedamp_ingest.sources.opcua.history import fill_outage
from firedamp_ingest.sources.opcua.subscriptions import KEEP_ALIVE_MS, Subscriptions
from firedamp_ingest.sources.opcua.tags import NotificationBuffer, timestamp_ms, to_ms
from firedamp_ingest.sources.readings import without_heartbeats

QUEUE_SIZE = 100  # changes of one tag that the server keeps for us between two publications
DEAD_AFTER_S = 5.0
RETRY_TAGS_S = 5.0
POSITION_EVERY_S = 5.0
POSITION_LAG_MS = 10_000  # a session that has died is not known to be dead at once

_CLOCK = ua.NodeId(ua.ObjectIds.Server_ServerStatus_CurrentTime)
_CLOCK_HANDLE = 1
_GONE = ua.StatusCodes.BadNodeIdUnknown
# Without this filter, a server says nothing of a fresh reading that equals the last one.
_EVERY_READING = ua.DataChangeFilter(Trigger=ua.DataChangeTrigger.StatusValueTimestamp)

log = structlog.get_logger()


class Session:
    """The server's clock is subscribed beside the tags. Its changes, or else keep-alives, show a live subscription.

    The link's position is the time, by the source's clock, up to which no reading is missing.
    """

    def __init__(self, link: Link, client: Client) -> None:
        self._link, self._site, self._client = link, link.site, client
        self._tags, self._subscriptions = NotificationBuffer(link.site), Subscriptions(client, self)
        self._wake_up = asyncio.Event()
        self._ended = False
        self._handles = count(_CLOCK_HANDLE + 1)
        self._sensors: dict[int, str] = {}  # by our handle
        self._wanted = {name: sensor.tag for name, sensor in link.site.sensors.items() if sensor.tag}
        self._nodes: dict[str, Any] = {}
        self._missing = set(self._wanted)
        self._reported: set[str] = set()

    async def run(self) -> NoReturn:
        self._note_clock(await self._client.get_node(_CLOCK).read_value())
        await self._subscriptions.open()
        await self._subscriptions.monitor([self._request(_CLOCK_HANDLE, _CLOCK, None)])
        await self._subscribe_missing()
        keeping = asyncio.create_task(self._keep_position())
        try:
            await self._follow()
        finally:
            keeping.cancel()

    async def _follow(self) -> NoReturn:
        retry_at, heard_at = time.monotonic() + RETRY_TAGS_S, time.monotonic()
        while not self._ended:
            if self._missing and time.monotonic() >= retry_at:
                await self._subscribe_missing()
                retry_at = time.monotonic() + RETRY_TAGS_S
            with suppress(TimeoutError):  # A keep-alive calls no handler, so it has to be looked for.
                async with asyncio.timeout(KEEP_ALIVE_MS / 1000):
                    await self._wake_up.wait()
            self._wake_up.clear()
            published_at = max(self._subscriptions.heard_at, heard_at)
            alive, heard_at = published_at > heard_at and not self._ended, published_at
            if readings := self._tags.take(now_ms(), alive):
                self._link.observe(without_heartbeats(readings))
                for piece in self._link.pieces_of(readings):
                    self._link.deliver(piece)
            if time.monotonic() - heard_at > DEAD_AFTER_S:
                raise ConnectionError(f"the subscription sent nothing for {DEAD_AFTER_S:g} s")
        raise ConnectionError("the subscription was ended")

    async def _keep_position(self) -> None:
        """Beside the live readings, which wait for neither the history nor the database."""
        link = self._link
        if link.position is not None:
            try:
                await fill_outage(link, self._nodes, link.position, self._tags.source_now_ms(now_ms()))
            except Exception as error:
                log.warning("cannot read an OPC UA server's history", site=self._site.site, cause=repr(error))
                await asyncio.sleep(2 * DEAD_AFTER_S)  # If the session is ending, the next one tries again.
        while True:
            await link.commit([], self._tags.source_now_ms(now_ms()) - POSITION_LAG_MS)
            await asyncio.sleep(POSITION_EVERY_S)

    async def _subscribe_missing(self) -> None:
        namespaces = await self._client.get_namespace_array()
        names, self._missing = self._missing, set()
        for handle in [handle for handle, name in self._sensors.items() if name in names]:
            del self._sensors[handle]
            with suppress(ua.UaStatusCodeError):  # The server may have dropped the tag itself.
                await self._subscriptions.forget(handle)
        requests = []
        # If the server has no room for all, those with limits get it.
        for name in sorted(names, key=lambda name: (not self._site.sensors[name].limits, name)):
            handle, node = next(self._handles), node_id(self._wanted[name], namespaces)
            self._sensors[handle], self._nodes[name] = name, self._client.get_node(node)
            trigger = None if self._site.sensors[name].changes_only else _EVERY_READING
            requests.append(self._request(handle, node, trigger))
        for handle, status in (await self._subscriptions.monitor(requests)).items():
            self._lose(self._sensors.pop(handle), status)
        self._reported &= self._missing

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
        server_ms, wall_ms = to_ms(moment) or now_ms(), now_ms()
        self._tags.note_clock(server_ms, wall_ms)
        self._link.clock_offset_ms = server_ms - wall_ms

    # asyncua calls these two by name.

    def datachange_notification(self, _node: Any, value: Any, change: Any) -> None:
        handle, data = change.monitored_item.ClientHandle, change.monitored_item.Value
        status = data.StatusCode or ua.StatusCode()
        if handle == _CLOCK_HANDLE:
            self._note_clock(value)
        elif (name := self._sensors.get(handle)) and status.value == _GONE:
            self._lose(name, status)
        elif name:
            self._tags.note(name, value, status.value, timestamp_ms(data), now_ms())
        self._wake_up.set()

    def status_change_notification(self, _status: Any) -> None:
        self._ended = True
        self._wake_up.set()


def node_id(tag: str, namespaces: list[str]) -> ua.NodeId:
    """A tag that names nothing becomes the null node, which the server refuses like any unknown one."""
    try:
        node = ua.NodeId.from_string(tag)
        uri = getattr(node, "NamespaceUri", None)
        return ua.NodeId(node.Identifier, namespaces.index(uri) if uri else node.NamespaceIndex)
    except (ua.UaError, ValueError):
        return ua.NodeId()
