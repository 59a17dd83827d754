"""Prometheus metrics. They need no token, so they name no site."""

from collections.abc import Sequence

from prometheus_client import Counter, Gauge, Histogram

from firedamp.clock import now_ms
from firedamp.schemas.base import Block, Message
from firedamp.schemas.envelope import Envelope

_SERVICE = ["service"]

messages = Counter("firedamp_messages", "Messages that a stage has handled.", _SERVICE)
frames = Counter("firedamp_frames", "Frames in the blocks that a stage has handled.", _SERVICE)
unknown_messages = Counter("firedamp_unknown_messages", "Messages of a later release, which were skipped.", _SERVICE)
dead_letters = Counter("firedamp_dead_letters", "Records that were set aside as malformed.", _SERVICE)
retries = Counter("firedamp_retries", "Times that a stage or task started again after an error.", ["work"])
batch_seconds = Histogram("firedamp_batch_seconds", "Time to handle, send and commit a batch.", _SERVICE)
lag_seconds = Gauge("firedamp_lag_seconds", "How long messages wait for a stage, in its worst partition.", _SERVICE)
sites = Gauge("firedamp_sites", "Sites that a stage holds in this process.", _SERVICE)
last_reading_age_seconds = Gauge(
    "firedamp_last_reading_age_seconds", "Age of the last live reading that a stage has handled.", _SERVICE
)


def count_handled(service: str, envelopes: Sequence[Envelope[Message]]) -> None:
    messages.labels(service).inc(len(envelopes))
    blocks = [(it.body.times_ms, it.backfill) for it in envelopes if isinstance(it.body, Block) and len(it.body)]
    frames.labels(service).inc(sum(len(times_ms) for times_ms, _ in blocks))
    if live := [times_ms for times_ms, backfill in blocks if not backfill]:
        time_ms = int(live[-1][-1])
        last_reading_age_seconds.labels(service).set_function(lambda: (now_ms() - time_ms) / 1000)
