"""Brings the alarm list into line with the state that other stages restate, whatever was lost before."""

from collections.abc import Iterator

import numpy as np

from firedamp.schemas.advisories import StandingAdvisories
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.present import LOST_READINGS, WRONG_CLOCK, PresentState
from firedamp.schemas.risk import EarlyWarning, WarningStates
from firedamp.series.arrays import previous
from firedamp.site import Site
from firedamp_alert_grader import conditions
from firedamp_alert_grader.conditions import Blindness, Condition, key_of
from firedamp_alert_grader.state import WHOLE_SITE, GraderState


def present_conditions(site: Site, state: GraderState, present: PresentState) -> list[Condition]:
    """The end of each standing condition that is no longer listed, then those that are listed."""
    listed = [
        *(conditions.limit_condition(site, limit) for limit in present.limits),
        *(conditions.fault_condition(site, health) for health in present.faults),
        *(conditions.system_condition(trouble) for trouble in present.troubles),
        *([conditions.source_condition(present.source)] if present.source else []),
    ]
    keys = {condition.key for condition in listed}
    unlisted = (point.condition for key, point in state.points.items() if point.condition.severity and key not in keys)
    return [*_ended(site, unlisted, present), *listed]


def present_blindness(site: Site, state: GraderState, present: PresentState) -> dict[str, Blindness]:
    found = {health.sensor: conditions.sensor_blindness(site, health) for health in present.faults}
    found[WHOLE_SITE] = conditions.source_blindness(present.source) if present.source else state.blind.get(WHOLE_SITE)
    return {name: blindness for name, blindness in found.items() if blindness}


def missed_warnings(state: GraderState, restated: WarningStates) -> list[EarlyWarning]:
    """The switches that the scorer must have announced, and that were not heard, in order of time."""
    missed = []
    for sensor, row in zip(restated.sensors, restated.on, strict=True):
        key = key_of("early_warning", sensor)
        believed = key in state.deferred or (key in state.points and state.points[key].condition.severity is not None)
        later = restated.times_ms >= state.warning_switched_ms.get(sensor, LONG_AGO_MS)
        times_ms, on = restated.times_ms[later], row[later]
        for index in np.flatnonzero(on != previous(on, believed)):
            missed.append(EarlyWarning(sensor=sensor, at_ms=int(times_ms[index]), active=bool(on[index])))
    return sorted(missed, key=lambda warning: warning.at_ms)


def restated_advisories(state: GraderState, restated: StandingAdvisories) -> list[Condition]:
    """The end of each advisory that is no longer listed, then those that are. Nothing if it is an old one, replayed."""
    if restated.at_ms < state.advisories_ms:
        return []
    listed = [conditions.advisory_condition(advisory) for advisory in restated.advisories]
    keys = {condition.key for condition in listed}
    standing = (point.condition for point in state.points.values() if point.condition.severity)
    return [*(it.ended(restated.at_ms) for it in standing if it.is_advisory and it.key not in keys), *listed]


def _ended(site: Site, unlisted: Iterator[Condition], present: PresentState) -> Iterator[Condition]:
    for condition in unlisted:
        if condition.kind in ("limit", "sensor_fault") and not condition.is_watched_at(site):
            yield condition.ended(present.wall_ms, retired=True)
        elif condition.kind == "limit":
            # Without a reading nothing says that the gas has gone: ingest has started afresh, or dropped the meter.
            if last := present.readings.get(condition.sensor or ""):
                yield condition.ended(max(last.time_ms, condition.at_ms), value=last.value)
        elif condition.kind == "sensor_fault" or condition.variant in (WRONG_CLOCK, LOST_READINGS):
            yield condition.ended(present.wall_ms)
