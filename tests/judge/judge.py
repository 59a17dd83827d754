"""The judge of the alarm path. From what a mine sent, it works out what the control room must have heard and seen.

It is written from the guarantee, and imports nothing of Firedamp, so that the two cannot share a mistake.
Each limit of each meter is ON, OFF or, where the guarantee allows both, EITHER. Uncertain readings need not end an
alarm that good ones raised: the limit is then REARMED, so its alarm may stand, and new gas must sound all the same.
"""

from itertools import pairwise
from math import inf

from tests.judge.story import EITHER, OFF, ON, REARMED, Reading

USUAL_LAG_S = 65
SLACK_S = 2


def judge_alarms(story, all_horns, looks):
    """Each horn that is missing or has no cause, and each limit that is shown wrongly."""
    for name, meter in story.meters.items():
        readings, horns = story.readings(name), [horn for horn in all_horns if horn.sensor == name]
        spans = {rank: _spans(story, meter, limit, readings) for rank, limit in enumerate(meter.limits, 1)}
        causes, missed = sorted(_causes(story, name, readings, spans, horns)), set()
        for at_s, since_s, rank, binding in causes:
            due_s = story.due_s(at_s)
            came_and_went = not story.is_up(at_s) and not _is_on(spans[rank], at_s, due_s)
            sounding = any(it.rank >= rank and _sounds_on_in_an_outage(story, it, at_s) for it in horns)
            excused = came_and_went or sounding or since_s in missed or story.is_out(name, at_s, due_s)
            if binding and not excused and not any(since_s <= it.at_s <= due_s and it.rank >= rank for it in horns):
                missed.add(since_s)
                yield f"{story.time(at_s)}: no horn for {name} by {story.time(due_s)}"
        for horn in horns:
            caused = any(at_s <= horn.at_s <= story.due_s(at_s) for at_s, *_ in causes)
            if not caused or story.is_out(name, horn.at_s, horn.at_s - story.prompt_s):
                yield f"{story.time(horn.at_s)}: a horn for {name} has no cause"
        for rank, limit in enumerate(meter.limits, 1):
            for start_s, end_s, state in (span for span in spans[rank] if span[2] in (ON, OFF)):
                seen = story.looks_within(looks, start_s, end_s, returning=state == OFF)
                if wrong := [it.at_s for it in seen if (it.standing.get(name, 0) >= rank) != (state == ON)]:
                    yield f"{story.time(wrong[0])}: {name}'s limit {limit} must be {state} since {story.time(start_s)}"


def judge_grades(story, looks):
    """Each time that the site was green while a meter was at a limit, or not known to be within it."""
    green = [look for look in looks if look.grade == "green"]
    for name, meter in story.meters.items():
        spans = _spans(story, meter, meter.limits[0], story.readings(name))
        readings = [it for it in story.readings(name) if not it.history]
        unsafe = [(start_s, end_s, "at a limit") for start_s, end_s, state in spans if state == ON]
        unsafe += [(it.at_s, it.until_s, "out of service") for it in story.actions if it.blinds(name)]
        trusted = [(n, it) for n, it in enumerate(readings) if it.usable or it.test_gas == EITHER]
        readings.append(end := Reading(story.end_s))
        for (n, last), (m, following) in pairwise([(-1, Reading(heard_s=-inf)), *trusted, (len(readings) - 1, end)]):
            known_until_s = min(last.heard_s + story.silent_after_s, readings[n + 1].at_s if m > n + 1 else inf)
            unsafe.append((max(0, known_until_s), following.at_s, "not known"))
        for start_s, end_s, why in unsafe:
            if start_s < end_s and (wrong := story.looks_within(green, start_s, end_s)):
                yield f"{story.time(wrong[0].at_s)}: green, though {name} is {why} since {story.time(start_s)}"


def _spans(story, meter, limit, readings):
    """One limit's (start, end, state). It goes off when usable readings stay past the deadband for the off-delay."""
    changes, clean, unbroken, good, raised_by_good = (
        [(0, OFF)],
        None,
        None,
        None,
        False,
    )  # each run by its first reading
    for last, reading in pairwise([Reading(), *readings]):
        state, beyond = changes[-1][1], -inf if reading.value is None else meter.sign * (reading.value - limit)
        if beyond >= 0 and reading.test_gas != ON and not reading.history:
            raised_by_good = reading.good or (raised_by_good and state != OFF)
            state, clean, unbroken = ON if reading.test_gas == OFF or state == ON else EITHER, None, None
        elif beyond < -meter.deadband and (reading.usable or reading.test_gas == EITHER):
            steady = 0 <= reading.stamp_s - last.stamp_s <= story.silent_after_s >= reading.at_s - last.at_s
            goes_on = unbroken and steady and last.usable and not last.history
            clean, unbroken = clean or reading, unbroken if goes_on else reading
            good = good if goes_on and last.good and reading.good else reading
            frozen_s = _age_s(readings, clean) + reading.at_s - clean.at_s if reading.stamp_s == last.stamp_s else 0
            if state == ON and max(frozen_s, *_elapsed_s(clean, reading)) >= story.off_delay_s - SLACK_S:
                state = EITHER
            for since, reached in [(unbroken, REARMED), (good if raised_by_good else unbroken, OFF)]:
                if state != OFF and reading.usable and min(_elapsed_s(since, reading)) >= story.off_delay_s + SLACK_S:
                    state = reached
        else:
            clean, unbroken = None if reading.usable else clean, None
        if state != changes[-1][1]:
            changes.append((reading.at_s, state))
    return [(at_s, end_s, state) for (at_s, state), (end_s, _) in pairwise([*changes, (story.end_s, None)])]


def _elapsed_s(first, last):
    """By arrival, and by the gateway's clock unless that has stopped or jumped."""
    arrival_s, stamps_s = last.at_s - first.at_s, last.stamp_s - first.stamp_s
    plausible = first.history or abs(stamps_s - arrival_s) <= USUAL_LAG_S
    return [arrival_s, stamps_s] if stamps_s > 0 and plausible else [arrival_s]


def _age_s(readings, reading):
    """How long it had waited for its batch. That time counts too if the clock freezes afterwards."""
    newest_s = max(it.stamp_s for it in readings if it.at_s == reading.at_s)
    return min(newest_s - reading.stamp_s, USUAL_LAG_S)


def _is_on(spans, start_s, end_s):
    return any(state == ON and since_s <= start_s and end_s <= until_s for since_s, until_s, state in spans)


def _sounds_on_in_an_outage(story, horn, at_s):
    """A horn that began in this same outage, and that nobody has answered, cannot begin again."""
    answered = any(it.sensor == horn.sensor and horn.at_s < it.at_s <= story.due_s(at_s) for it in story.actions)
    return not answered and any(start_s <= horn.at_s <= at_s < end_s for start_s, end_s in story.outages)


def _causes(story, name, readings, spans, horns):
    """Each cause for a horn: its time, since when a horn answers it, its rank, and whether one must."""
    meter, actions = story.meters[name], [it for it in story.actions if it.sensor == name and it.kind != "calibrate"]

    def holds(action, at_s):
        """Until the next horn or action."""
        ended = any(action.at_s < it.at_s < at_s for it in [*horns, *actions])
        return action.at_s <= at_s < action.until_s and not ended

    for rank in spans:
        for (_, _, before), (at_s, _, state) in pairwise(spans[rank]):
            shelved = any(it.kind == "shelve" and it.rank >= rank and holds(it, at_s) for it in actions)
            if state == ON or (state == EITHER and before != ON):
                yield at_s, at_s, rank, state == ON and before != EITHER and not shelved
    for action in actions:
        if action.until_s < story.end_s:
            yield action.until_s, action.at_s, 1, _is_on(spans[1], action.until_s, action.until_s + story.prompt_s)
        if action.kind in ("acknowledge", "shelve") and meter.sign > 0:
            shown, warning = story.values_shown(readings, action.at_s), meter.limits[0]
            for it in (it for it in readings if it.test_gas != ON and not it.history):
                if (it.value or 0) >= max(2 * min(shown), warning) and holds(action, it.at_s):
                    doubled = it.value >= 2 * max(*shown, warning) and it.test_gas == OFF
                    yield it.at_s, action.at_s, 1, doubled and story.is_up(it.at_s)
