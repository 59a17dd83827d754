"""Noticing that a topic is gone. The client libraries do not: they wait for it, or take a new one for the old."""

import asyncio

from firedamp.runtime.cluster.kafka import Kafka

CHECK_S = 1


async def keep_topics(kafka: Kafka) -> None:
    """Makes again whatever topic is missing, and has the producers and consumers start afresh. Raises Unavailable."""
    admin = await asyncio.to_thread(kafka.connect_admin)
    try:
        while True:
            if not await asyncio.to_thread(kafka.check_topics, admin):
                await asyncio.to_thread(kafka.create_topics)
            await asyncio.sleep(CHECK_S)
    finally:
        await asyncio.to_thread(admin.close)
