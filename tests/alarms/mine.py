"""A grader with its outbox and senders, for tests of notifications."""

import asyncio
import time

import pytest

from firedamp.encryption import SecretKey
from firedamp.schemas.envelope import Envelope
from firedamp.store.tables import recipients
from firedamp_alert_grader.notifications.sender import NotificationSender
from firedamp_alert_grader.service import SERVICE
from firedamp_reporting_api.store.destinations import add_destination, list_recipients, select_deliveries
from tests.support.control_room import ControlRoom

on_one_database = pytest.mark.parametrize("engine", ["sqlite"], indirect=True)


class Mine(ControlRoom):
    """A grader whose results are recorded, and the backend of its senders."""

    def __init__(self, engine):
        super().__init__()
        self.engine, self.secret_key = engine, SecretKey("for tests")

    def hear(self, *messages):
        said = super().hear(*messages)
        self.store(SERVICE.record, [Envelope(id="", site="small", body=body) for body in said])

    async def submit(self, site, message):
        self.hear(message)

    def store(self, query, *args, **kwargs):
        with self.engine.begin() as connection:
            return query(connection, *args, **kwargs)

    def add(self, address, channel="webhook", name="Platform", **options):
        return self.store(add_destination, self.secret_key, "small", name, channel, address, **options)

    def log(self, destination):
        query = select_deliveries(destination.destination_id)
        return self.store(lambda connection: connection.execute(query).all())[::-1]

    def recipients(self, destination):
        return self.store(list_recipients, destination.destination_id)

    def emptied(self, destination):
        return lambda: all(delivery.status != "pending" for delivery in self.log(destination))

    def send_for(self, seconds, **options):
        end_s = time.monotonic() + seconds
        self.send_until(lambda: time.monotonic() > end_s, **options)

    def send_until(self, done, replicas=1, **options):
        async def run():
            quick = {"poll_ms": 20, "shortest_pause_ms": 20, "longest_pause_ms": 50} | options
            sender = NotificationSender(self, **quick)
            tasks = [asyncio.create_task(job()) for job in [sender.deliver, sender.report_health] * replicas]
            async with asyncio.timeout(60):
                while not done():
                    assert not any(task.done() for task in tasks)
                    await asyncio.sleep(0.03)

        asyncio.run(run())
        # As if the leases of these senders had run out.
        self.store(lambda connection: connection.execute(recipients.update().values(busy_until_ms=0)))
