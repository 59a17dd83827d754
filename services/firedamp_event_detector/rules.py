"""The mine's rules. One fires when all its conditions have held without a break, and ends as a limit alarm does.

A condition holds, fails or is unknown. A rule neither fires nor ends on what is unknown. A bad reading alone is no
break, or a meter that flickers would keep a rule from ever firing. Going blind is one.
"""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from firedamp.schemas.advisories import Advisory
from firedamp.schemas.base import LONG_AGO_MS, Flags, Floats, Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.reasons import Code, Quantity, Reason
from firedamp.series.arrays import latest_index, latest_ms, previous
from firedamp.series.latch import Latch
from firedamp.site import Site
from firedamp.site.rules import Rule, RuleCondition
from firedamp_event_detector.trailing_low import TrailingLow
from firedamp_presentation.wording import quantity

_SLACK = 1e-9  # 1.3 - 1.0 is a hair off 0.3
_LEVEL_CODES = {"at_least": Code.RULE_AT_LEAST, "at_most": Code.RULE_AT_MOST}
_CHANGE_CODES = {"rises_by": Code.RULE_RISEN, "falls_by": Code.RULE_FALLEN}


class ConditionState(msgspec.Struct):
    seen_ms: int  # its last usable reading, or when watching began
    value: float | None = None  # of that reading
    holds: bool = False  # at that reading
    is_usable: bool = False  # whether no bad reading has come since
    low: TrailingLow = msgspec.field(default_factory=TrailingLow)


class RuleState(msgspec.Struct):
    conditions: list[ConditionState]
    since_ms: int | None = None  # from when all have held
    latch: Latch = msgspec.field(default_factory=Latch)
    why: tuple[Reason, ...] = ()  # the readings with which it fired
    told: int = 0  # what was last said: bit 0 is whether it stands, and each further bit a condition that is blind


class _Judged(NamedTuple):
    """One condition at each frame."""

    values: Floats  # of the last usable reading
    holds: Flags  # at that reading
    known: Flags
    blind: Flags
    interrupted: Flags  # it is blind, or was until this frame


class RuleFinder:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._off_delay_ms = round(site.detection.off_delay_s * 1000)

    def find(self, states: dict[str, RuleState], frames: Frames) -> Iterator[Advisory]:
        for rule in self._site.rules:
            if rule.name not in states:
                states[rule.name] = RuleState([ConditionState(int(frames.times_ms[0])) for _ in rule.when])
            yield from self._follow(rule, states[rule.name], frames)

    def adopt(self, states: dict[str, RuleState], previous_site: Site) -> set[str]:
        """The rules that are gone or test something else. One with only a new severity or action goes on."""
        rules, ended = {rule.name: rule for rule in self._site.rules}, set()
        for old in previous_site.rules:
            new = rules.get(old.name)
            if new is None or (new.when, new.for_s) != (old.when, old.for_s):
                ended.add(old.name)
                states.pop(old.name, None)
            elif new != old and old.name in states:
                states[old.name].told = -1
        return ended

    def _follow(self, rule: Rule, state: RuleState, frames: Frames) -> Iterator[Advisory]:
        times_ms = frames.times_ms
        judged = [self._judge(*pair, frames) for pair in zip(rule.when, state.conditions, strict=True)]
        _, holds, known, blind, interrupted = (np.array(rows) for rows in zip(*judged, strict=True))
        holding = (holds & ~blind).all(axis=0)
        begins = holding & (interrupted.any(axis=0) | ~previous(holding, state.since_ms is not None))
        since_ms = latest_ms(times_ms, begins, LONG_AGO_MS if state.since_ms is None else state.since_ms)
        state.since_ms = int(since_ms[-1]) if holding[-1] else None

        fires = holding & known.all(axis=0) & (times_ms - since_ms >= round(rule.for_s * 1000))
        # The off-delay runs on through a bad reading, but only a known one can end it.
        fails, was_on = (~holds & ~blind).any(axis=0), state.latch.on
        judgeable = fires | (known & ~holds).any(axis=0) | ~fails
        longest_ms = max(map(self._site.max_gap_ms, rule.sensors))
        latched = state.latch.update(
            times_ms[judgeable], fires[judgeable], fails[judgeable], self._off_delay_ms, longest_ms
        )
        stands = np.append(was_on, latched)[np.cumsum(judgeable)]

        told = stands + (2 << np.arange(len(blind))) @ blind
        for frame in np.flatnonzero(told != previous(told, state.told)).tolist():
            if stands[frame] and not (stands[frame - 1] if frame else was_on):
                values = (float(it.values[frame]) for it in judged)
                state.why = tuple(why for pair in zip(rule.when, values, strict=True) for why in self._why(*pair))
            unseen = dict.fromkeys(
                it.sensor for it, is_blind in zip(rule.when, blind[:, frame], strict=True) if is_blind
            )
            yield from _findings(rule, int(times_ms[frame]), bool(stands[frame]), state.why, list(unseen))
        state.told = int(told[-1])

    def _judge(self, condition: RuleCondition, state: ConditionState, frames: Frames) -> _Judged:
        row, times_ms = self._site.rows[condition.sensor], frames.times_ms
        usable, sent = frames.quality[row] <= Quality.UNCERTAIN.value, frames.quality[row] != Quality.MISSING.value
        readings, latest = frames.values[row, usable], np.cumsum(usable)
        holds = np.append(state.holds, _holds(condition, state.low, times_ms[usable], readings))[latest]
        values = np.append(np.nan if state.value is None else state.value, readings)[latest]
        is_usable = np.append(state.is_usable, usable)[latest_index(sent) + 1]
        seen_ms, silent_ms = latest_ms(times_ms, usable, state.seen_ms), self._site.silent_after_ms(condition.sensor)
        blind = times_ms - seen_ms > silent_ms
        interrupted = times_ms - previous(seen_ms, state.seen_ms) > silent_ms
        state.seen_ms, state.holds, state.is_usable = int(seen_ms[-1]), bool(holds[-1]), bool(is_usable[-1])
        state.value = None if np.isnan(values[-1]) else float(values[-1])
        return _Judged(values, holds, is_usable & ~blind, blind, interrupted)

    def _why(self, condition: RuleCondition, value: float) -> Iterator[Reason]:
        name, sensor = condition.sensor, self._site.sensors[condition.sensor]
        for test, level in condition.tests.items():
            places = max(0, -int(Decimal(str(level)).normalize().as_tuple().exponent))
            usual = quantity(value, sensor)
            # With fewer places than the level, the reading could seem to be on its other side.
            read = usual if usual.places >= places else Quantity(round(value, places), places, sensor.unit)
            params = {"sensor": name, "level": Quantity(level, places, sensor.unit), "value": read}
            if test in _LEVEL_CODES:
                yield _LEVEL_CODES[test](**params)
            else:
                yield _CHANGE_CODES[test](**params, within_ms=round((condition.within_s or 0) * 1000))


def _holds(condition: RuleCondition, low: TrailingLow, times_ms: Ints, values: Floats) -> Flags:
    """Of usable readings. A blank ratio meets no test."""
    holds = ~np.isnan(values)
    if condition.within_s:
        levels = values[holds] * (1 if condition.rises_by else -1)
        moved = levels - low.update(times_ms[holds], levels, round(condition.within_s * 1000))
        holds[holds.copy()] = moved >= (condition.rises_by or condition.falls_by or 0) - _SLACK
    if condition.at_least is not None:
        holds &= values >= condition.at_least
    if condition.at_most is not None:
        holds &= values <= condition.at_most
    return holds


def _findings(rule: Rule, at_ms: int, stands: bool, why: tuple[Reason, ...], unseen: list[str]) -> list[Advisory]:
    what = Code.RULE_MET(rule=rule.name)
    if rule.for_s:
        what = Code.RULE_MET_FOR(rule=rule.name, for_ms=round(rule.for_s * 1000))
    met = Advisory(
        kind="rule",
        sensor=rule.sensors[0],
        name=rule.name,
        start_ms=at_ms,
        at_ms=at_ms,
        ongoing=stands,
        severity=rule.severity,
        what_code=what,
        why_codes=why,
        action=rule.action,
        blind_code=Code.BLIND_INPUTS(sensors=unseen) if unseen else None,
    )
    # The meter's own fault has sounded already, and a calibration should not sound at all.
    unchecked = replace(
        met,
        ongoing=bool(unseen) and not stands,
        blind_only=True,
        severity="advisory",
        sounds=False,
        what_code=Code.RULE_BLIND(rule=rule.name, sensors=unseen),
        why_codes=(),
        action="",
    )
    return [met, unchecked]
