"""Readings that were refused or dropped are reported."""

import asyncio

import pytest

from firedamp.outages import Unavailable
from firedamp.schemas.ingest import ReadingsLost, Sender
from firedamp_ingest.intake import losses
from firedamp_ingest.intake.losses import LossReporter


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(losses, "REPORT_EVERY_S", 0.01)


def reported(lost, refusals):
    got = []

    class Outlet:
        async def submit(self, _site, loss):
            got.append(loss)
            if len(got) <= refusals:
                raise Unavailable

    async def run():
        reporter = LossReporter(Outlet())
        for loss in lost:
            reporter.report("small", loss)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    asyncio.run(run())
    return got[refusals:]


def lost_at(time_ms, name):
    return ReadingsLost(cause=f"at {time_ms}", start_ms=time_ms, end_ms=time_ms + 1, sender=Sender(name))


def test_losses_are_gathered_by_sender_and_outlast_an_outage():
    got = reported([lost_at(time_ms, "ab"[time_ms % 2]) for time_ms in range(1000)], refusals=6)
    assert [(it.sender.name, it.start_ms, it.end_ms, it.cause) for it in got] == [
        ("a", 0, 999, "at 998"),
        ("b", 1, 1000, "at 999"),
    ]


def test_any_number_of_senders_makes_a_bounded_report():
    got = reported([lost_at(time_ms, str(time_ms)) for time_ms in range(1000)], refusals=0)
    assert (len(got), got[-1].sender, got[-1].end_ms) == (losses.MAX_SENDERS + 1, None, 1000)
