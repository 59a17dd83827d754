"""Results on their way to consoles, and each site's latest values, through Redis. No stage ever waits for it."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import RedisError

from firedamp.errors import InputError
from firedamp.outages import Unavailable
from firedamp.runtime.backend import Result
from firedamp.runtime.settings import ClusterSettings
from firedamp.schemas.base import Block, Message
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.reader import Malformed, decode_record
from firedamp.schemas.topics import TOPICS, entry_topic

BACKLOG = 5000


class Fanout:
    def __init__(self, settings: ClusterSettings) -> None:
        self._prefix = settings.kafka_prefix
        try:
            url = settings.redis_url.get_secret_value()
            self._redis = Redis.from_url(url, socket_connect_timeout=2, socket_timeout=5, max_connections=10_000)
        except ValueError:
            raise InputError("FIREDAMP_REDIS_URL must look like redis://:PASSWORD@HOST:6379.") from None
        self._waiting: deque[Result] = deque(maxlen=BACKLOG)
        self._offered = asyncio.Event()

    def offer(self, results: Sequence[Result]) -> None:
        if results:
            self._waiting.extend(results)
            self._offered.set()

    async def keep_publishing(self) -> None:
        while await self._offered.wait():
            self._offered.clear()
            pipeline, latest = self._redis.pipeline(transaction=False), dict[Any, Any]()
            while self._waiting:
                envelope, value = self._waiting.popleft()
                topic = entry_topic(envelope.body).name
                pipeline.publish(f"{self._prefix}results:{envelope.site}:{topic}", value)
                if isinstance(envelope.body, Block):
                    latest[self._latest_key(envelope.site, topic)] = value
            if latest:
                pipeline.mset(latest)
            try:
                await pipeline.execute()
            except (RedisError, OSError) as error:
                raise Unavailable(f"Redis does not answer or refuses ({type(error).__name__}).") from error

    async def watch(self, site: str | None) -> AsyncIterator[Envelope[Message]]:
        """While Redis is down this yields nothing, and it goes on by itself afterwards."""
        while True:
            with suppress(RedisError, OSError):
                async with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
                    await subscription.psubscribe(f"{self._prefix}results:{site or '*'}:*")
                    for latest in await self._latest(site) if site else ():
                        yield latest
                    while True:
                        if news := await subscription.get_message(timeout=1):
                            _, of_site, topic = news["channel"].decode().rsplit(":", 2)
                            if envelope := _open(of_site, topic, news["data"]):
                                yield envelope
            await asyncio.sleep(1)

    async def _latest(self, site: str) -> list[Envelope[Message]]:
        values: Any = await self._redis.mget([self._latest_key(site, topic) for topic in TOPICS])
        opened = (_open(site, topic, value) for topic, value in zip(TOPICS, values, strict=True) if value)
        return [envelope for envelope in opened if envelope]

    def _latest_key(self, site: str, topic: str) -> str:
        return f"{self._prefix}latest:{site}:{topic}"

    async def close(self) -> None:
        await self._redis.aclose()


def _open(site: str, topic: str, value: bytes) -> Envelope[Message] | None:
    with suppress(Malformed, KeyError):  # from a later release
        return decode_record(topic, site, value)
    return None
