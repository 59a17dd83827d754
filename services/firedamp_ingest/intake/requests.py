"""Reporting or queueing the readings of a live request that failed, since its sender may ignore the answer."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from firedamp.runtime.backend import Backend
from firedamp.schemas.ingest import ReadingsLost, Received, Sender
from firedamp.schemas.reasons import Code
from firedamp.site import Site
from firedamp_ingest.intake.connections import forwarder_of
from firedamp_ingest.intake.losses import LossReporter
from firedamp_ingest.intake.queues import MAX_SENDERS
from firedamp_ingest.intake.spool import loss_of

MAX_KEPT_BODIES = 10_000  # of one site, that are known again
NOT_STORED = Code.NOT_STORED()

K = TypeVar("K")
V = TypeVar("V")


class FailedRequests:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._reporter = backend, LossReporter(backend)
        # By site and caller: the senders whose bodies it has brought, and when each was last heard.
        self._heard_ms = defaultdict[tuple[str, Sender], dict[Sender, int]](dict)
        self._kept = defaultdict[str, dict[bytes, None]](dict)

    def note_heard(self, site: Site, caller: Sender, received: Received) -> None:
        _remember(self._heard_ms[site.site, caller], received.sender, received.received_ms, MAX_SENDERS)

    def report(self, site: Site, caller: Sender, loss: ReadingsLost) -> None:
        """The body may have held all that its sender has read since it was last heard."""
        heard_ms = self._heard_ms[site.site, caller]
        # A body that names no source, or cannot be read, may be that of any gateway with this token.
        for sender in list(heard_ms) if heard_ms and loss.sender == caller else [loss.sender or caller]:
            since_ms = max(heard_ms.get(sender, loss.end_ms) + 1, loss.end_ms - site.source_silent_after_ms)
            start_ms = min(since_ms, loss.end_ms) if sender in heard_ms else loss.start_ms
            self._reporter.report(site.site, replace(loss, sender=sender, start_ms=start_ms))

    def keep(self, site: Site, caller: Sender, body: bytes, pieces: Sequence[Received]) -> None:
        """For delivery after an outage. A body that is tried again is kept once."""
        digest = hashlib.blake2b(f"{caller.name}\0".encode() + body, digest_size=16).digest()
        if digest in self._kept[site.site]:
            return
        _remember(self._kept[site.site], digest, None, MAX_KEPT_BODIES)
        forwarder = forwarder_of(self._backend, site.site)
        for piece in pieces:
            if forwarder:
                forwarder.accept(piece)
            else:
                self._reporter.report(site.site, loss_of(piece, NOT_STORED))

    async def wait_for_kept(self, site: Site) -> None:
        """Raises Unavailable while what was kept cannot be delivered."""
        if forwarder := forwarder_of(self._backend, site.site):
            await forwarder.wait_for_backlog()

    def end_outage(self, site: Site) -> None:
        self._kept.pop(site.site, None)


def _remember(latest: dict[K, V], key: K, value: V, most: int) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > most:
        del latest[next(iter(latest))]
