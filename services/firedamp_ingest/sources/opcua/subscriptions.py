"""Monitored items, spread over as many calls and subscriptions as the server's limits demand."""

import time
from collections.abc import Sequence
from typing import Any

from asyncua import Client, ua

from firedamp_ingest.sources.opcua.security import SESSION_TIMEOUT_MS

PUBLISH_MS = 200
KEEP_ALIVE_MS = 1000
MAX_ITEMS_IN_A_CALL = 500

_CALL_TOO_LARGE = {
    ua.StatusCodes.BadTooManyOperations,
    ua.StatusCodes.BadRequestTooLarge,
    ua.StatusCodes.BadEncodingLimitsExceeded,
}
_FULL = ua.StatusCodes.BadTooManyMonitoredItems


class Subscriptions:
    """A server need not state its limits, or state them truly, so they are found from its refusals."""

    def __init__(self, client: Client, handler: object) -> None:
        self._client, self._handler = client, handler
        self._opened_at: dict[Any, float] = {}  # by subscription
        self._items: dict[int, tuple[Any, int]] = {}  # by our handle: the subscription, and the server's handle
        self._call_size = MAX_ITEMS_IN_A_CALL

    @property
    def heard_at(self) -> float:
        """By the monotonic clock, when the quietest of them last published."""
        return min(it.last_publish_at or opened_at for it, opened_at in self._opened_at.items())

    async def open(self) -> None:
        parameters = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=PUBLISH_MS,
            RequestedMaxKeepAliveCount=KEEP_ALIVE_MS // PUBLISH_MS,
            RequestedLifetimeCount=SESSION_TIMEOUT_MS // PUBLISH_MS,
            PublishingEnabled=True,
        )
        self._opened_at[await self._client.create_subscription(parameters, self._handler)] = time.monotonic()

    async def monitor(self, requests: Sequence[Any]) -> dict[int, ua.StatusCode]:
        """Gives the status of each that was refused, by our handle."""
        waiting, refused = list(requests), {}
        while waiting:
            *_, subscription = self._opened_at
            call, waiting = waiting[: self._call_size], waiting[self._call_size :]
            try:
                results = await subscription.create_monitored_items(call)
            except ua.UaStatusCodeError as error:
                if error.code not in {*_CALL_TOO_LARGE, _FULL}:
                    raise
                if len(call) > 1:
                    self._call_size, waiting = len(call) // 2, call + waiting
                    continue
                results = [ua.StatusCode(error.code)]
            without_room = []
            for request, result in zip(call, results, strict=True):
                handle = request.RequestedParameters.ClientHandle
                if isinstance(result, ua.StatusCode):
                    refused[handle] = result
                    without_room += [request] * (result.value == _FULL)
                else:
                    self._items[handle] = subscription, result
                    refused.pop(handle, None)
            if without_room and await self._open_another(subscription):
                waiting = without_room + waiting
        return refused

    async def forget(self, handle: int) -> None:
        subscription, item = self._items.pop(handle)
        await subscription.unsubscribe(item)

    async def _open_another(self, full: Any) -> bool:
        """If an empty one has no room, the limit is that of the whole server."""
        if all(subscription is not full for subscription, _ in self._items.values()):
            return False
        try:
            await self.open()
        except ua.UaStatusCodeError:
            return False
        return True
