"""Which meters a message speaks for, and how far the gateway of each meter has come.

Gateways are not configured. A meter's gateway is the sender of its last reading. Where several may share a sender's
name, as under one token, a message is from that gateway if it has a sensor that came with the meter. A heartbeat has
no sensor, so it speaks for the sender's `changes_only` meters only if they have come together, from one gateway.
"""

import zlib
from typing import Any, ClassVar

import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Ints
from firedamp.schemas.ingest import Sender
from firedamp.series.arrays import any_column, previous
from firedamp_ingest.present.per_meter import PerMeter

MAX_LAG_MS = 75_000  # a minute is normal, with a margin
MAX_JUMP_MS = 10_000  # of timestamps that are ahead of the receiver's clock
NO_LIMIT_MS = -LONG_AGO_MS
_ANY_SENDER = 0
_JITTER_MS = 2000


def max_lag_ms(interval_ms: int) -> int:
    """How old a gateway's newest reading can be while all is well. It may be a whole interval old before any lag."""
    return max(MAX_LAG_MS, interval_ms + 65_000)


def sender_id(sender: Sender) -> int:
    return zlib.crc32(sender.name.encode())


class Gateways(PerMeter):
    sender: Ints  # the `sender_id` of its last reading
    sent_with: Flags  # the sensors that came in one message with it; all, if its sender's name is not shared
    heard_ms: Ints  # by the receiver's clock, the last message that spoke for it
    batched: Flags  # that message had several frames
    last_time_ms: Ints  # its last timestamp, right or wrong
    progress_ms: Ints  # the newest timestamp that was trusted
    offset_ms: Ints  # how far that was ahead of the receiver's clock
    set_back_ms: Ints  # all that its clock has been set back, which its timeline makes up for
    period_ms: Ints  # from the frame before to that one; 0 until there have been two
    lag_ms: Ints  # how far its message began behind the site's newest frame

    BLANK: ClassVar[dict[str, Any]] = {
        "sender": _ANY_SENDER,
        "sent_with": [[False]],
        "heard_ms": LONG_AGO_MS,
        "batched": False,
        "last_time_ms": LONG_AGO_MS,
        "progress_ms": LONG_AGO_MS,
        "offset_ms": 0,
        "set_back_ms": 0,
        "period_ms": 0,
        "lag_ms": 0,
    }

    @property
    def known(self) -> Flags:
        """The meters whose gateway is known."""
        return self.sent_with.diagonal()

    @property
    def advanced_ms(self) -> Ints:
        """By the receiver's clock, when each meter's timestamps last ran forward."""
        return self.progress_ms - self.offset_ms

    def spoken_for(self, sender: Sender, sent: Flags, changes_only: Flags) -> Flags:
        """`sent` marks the message's cells. A meter whose gateway is not known yet is spoken for by any."""
        carried = any_column(sent)
        if carried.all():
            return carried
        spoken = self.sender == sender_id(sender)
        if sender.shared:
            own = self.sent_with[:, carried].any(axis=1)
            if not sent.any(axis=0).all():  # a heartbeat
                own |= changes_only & self.sent_with[:, spoken & changes_only].all(axis=1)
            spoken &= own
        everyones: Flags = spoken | carried | (self.sender == _ANY_SENDER)
        return everyones

    def in_doubt(self, row: int, changes_only: Flags) -> bool:
        """Whether this meter holds a value for which no heartbeat can speak."""
        peers = changes_only & (self.sender == self.sender[row])
        return bool(changes_only[row] and self.sender[row] != _ANY_SENDER and not self.sent_with[row, peers].all())

    def jumps(self, spoken: Flags, times_ms: Ints, now_ms: int, step_ms: int) -> Flags:
        """The frames that leap ahead of both the receiver's clock and their gateway's. One alone proves no new time."""
        if times_ms[-1] <= now_ms + MAX_JUMP_MS:
            return np.zeros(len(times_ms), bool)
        ahead_ms = int((self.last_time_ms - self.heard_ms)[spoken & self.known].max(initial=0))
        expected_ms = np.maximum(previous(times_ms, now_ms + ahead_ms), now_ms)
        return times_ms - expected_ms > max(MAX_JUMP_MS, step_ms)

    def assign(self, sender: Sender, meters: Flags, sent_with: Flags, changes_only: Flags) -> None:
        """A change often comes alone, so such a meter keeps all the company that it has had from this sender."""
        if self.sent_with.all() and sent_with.all() and (self.sender == sender_id(sender)).all():
            return  # one gateway sends everything, as at most sites
        if (first := meters & ~self.known).any():  # until now any gateway has spoken for it
            self.progress_ms[first] = self.last_time_ms[first] = LONG_AGO_MS
            self.offset_ms[first] = self.period_ms[first] = 0
        self.sent_with[meters & ~(changes_only & (self.sender == sender_id(sender)))] = False
        self.sent_with[meters] |= sent_with if sender.shared else True
        self.sender[meters] = sender_id(sender)

    def resume(self, meters: Flags, offset_ms: int) -> None:
        """Their timestamps run forward. After one that did not, the time in between is still counted by arrival."""
        set_back = meters & (self.heard_ms > self.advanced_ms) & (self.offset_ms - offset_ms > _JITTER_MS)
        if set_back.any():
            self.set_back_ms[set_back] += self.offset_ms[set_back] - offset_ms
            self.offset_ms[set_back] = offset_ms

    def hear(self, spoken: Flags, times_ms: Ints, now_ms: int) -> None:
        self.heard_ms[spoken], self.last_time_ms[spoken], self.batched[spoken] = now_ms, times_ms[-1], len(times_ms) > 1

    def advance(self, spoken: Flags, trusted_ms: Ints, now_ms: int) -> None:
        last_ms = int(trusted_ms[-1])
        moved = spoken & (self.progress_ms < last_ms)
        before_ms = np.maximum(self.progress_ms[moved], trusted_ms[-2] if len(trusted_ms) > 1 else LONG_AGO_MS)
        self.period_ms[moved] = np.where(before_ms > LONG_AGO_MS, last_ms - before_ms, 0)
        self.lag_ms[moved] = max(0, min(int(self.progress_ms.max()), now_ms) - int(trusted_ms[0]))
        self.progress_ms[moved], self.offset_ms[moved] = last_ms, last_ms - now_ms

    def due_ms(self, awaited: Flags, watermark_ms: int, grace_ms: int) -> int:
        """The earliest time for which one of the `awaited` meters may still send a reading."""
        lagging = self.lag_ms > grace_ms
        # One reading shows no rhythm, and it is no use waiting for a gateway that is far behind the stream.
        awaited = awaited & ((self.period_ms > 0) | lagging) & (self.progress_ms >= watermark_ms - MAX_LAG_MS)
        due_ms = self.progress_ms + np.maximum(self.period_ms, 1)
        if lagging.any():  # what it sends out of its rhythm, such as a change, is as late as the rest
            unseen_ms = np.maximum(self.progress_ms + 1, self.progress_ms.max() - self.lag_ms - grace_ms)
            due_ms = np.where(lagging, np.minimum(due_ms, unseen_ms), due_ms)
        return int(due_ms.min(initial=NO_LIMIT_MS, where=awaited))
