"""What alarms ask of a dispatcher, against the figures of ISA-18.2."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np

from firedamp.alarms.lifecycle import sounded
from firedamp.schemas.alarms import Alarm
from firedamp.schemas.base import Ints

TEN_MINUTES_MS = 600_000
ACCEPTABLE_PER_HOUR = 6
FLOOD_ABOVE = 10  # alarms in ten minutes
CHATTER_RAISES = 3
CHATTER_WITHIN_MS = 60_000


class Response(NamedTuple):
    user: str
    at_ms: int
    after_ms: int


@dataclass(frozen=True)
class AlarmLoad:
    """An alarm counts each time that it sounds the horn: when raised, and again when it worsens or comes back."""

    sounded: int
    by_kind: dict[str, int]
    per_hour: float
    worst_ten_minutes: int
    worst_start_ms: int | None
    floods: tuple[tuple[int, int], ...]  # the first and last alarm of each
    chattering: tuple[str, ...]  # sensors, or what is wrong if it concerns none
    escalated: int
    unanswered: int  # alarms that sounded, and that nobody acknowledged or shelved
    median_response_ms: float | None
    slowest_response_ms: int | None


def response_to(changes: Iterable[Alarm]) -> Response | None:
    """From one alarm's changes, oldest first: who first answered its horn. An acknowledgement undone is no answer."""
    sounded_ms: int | None = None
    response, undoable = None, False
    for alarm in changes:
        if sounded(alarm):
            sounded_ms = alarm.changed_ms if sounded_ms is None else sounded_ms
            undoable = False
        elif alarm.change in ("acknowledged", "shelved") and sounded_ms is not None and response is None:
            response = Response(alarm.user or "", alarm.changed_ms, max(0, alarm.changed_ms - sounded_ms))
            undoable = True
        elif alarm.change == "acknowledgement_undone" and undoable:
            response = None
    return response


def alarm_load(changes: Iterable[Alarm], start_ms: int, end_ms: int) -> AlarmLoad:
    """`changes` are all revisions of the alarms of a period. Those made within it are counted."""
    changes = sorted(changes, key=lambda alarm: alarm.revision)
    within = [alarm for alarm in changes if start_ms <= alarm.changed_ms < end_ms]
    horns = [alarm for alarm in within if sounded(alarm)]
    times_ms = np.sort(np.array([alarm.changed_ms for alarm in horns], np.int64))
    counts = counts_within(times_ms, TEN_MINUTES_MS)

    stories: dict[str, list[Alarm]] = {alarm.alarm_id: [] for alarm in horns}
    for alarm in changes:
        if alarm.alarm_id in stories:
            stories[alarm.alarm_id].append(alarm)
    waits_ms = [response.after_ms for story in stories.values() if (response := response_to(story))]
    return AlarmLoad(
        sounded=len(horns),
        by_kind=dict(Counter(alarm.kind for alarm in horns)),
        per_hour=len(horns) * 3_600_000 / max(1, end_ms - start_ms),
        worst_ten_minutes=int(counts.max(initial=0)),
        worst_start_ms=int(times_ms[counts.argmax()]) if horns else None,
        floods=_floods(times_ms, counts),
        chattering=_chattering(horns),
        escalated=len({alarm.alarm_id for alarm in within if alarm.change == "escalated"}),
        unanswered=len(stories) - len(waits_ms),
        median_response_ms=median(waits_ms) if waits_ms else None,
        slowest_response_ms=max(waits_ms, default=None),
    )


def counts_within(times_ms: Ints, span_ms: int) -> Ints:
    """For each alarm, how many sound in the span that it begins. Fixed bins would cut a burst in two."""
    return np.searchsorted(times_ms, times_ms + span_ms) - np.arange(len(times_ms))


def _floods(times_ms: Ints, counts: Ints) -> tuple[tuple[int, int], ...]:
    floods: list[tuple[int, int]] = []
    for first in np.flatnonzero(counts > FLOOD_ABOVE):
        start_ms, end_ms = int(times_ms[first]), int(times_ms[first + counts[first] - 1])
        if floods and start_ms <= floods[-1][1]:
            start_ms = floods.pop()[0]
        floods.append((start_ms, end_ms))
    return tuple(floods)


def _chattering(horns: list[Alarm]) -> tuple[str, ...]:
    times_ms = defaultdict(list)
    for alarm in horns:
        times_ms[alarm.kind, alarm.sensor or alarm.what].append(alarm.changed_ms)
    busiest = {key: counts_within(np.sort(times), CHATTER_WITHIN_MS + 1).max() for key, times in times_ms.items()}
    return tuple(sorted({name for (_, name), count in busiest.items() if count >= CHATTER_RAISES}))
