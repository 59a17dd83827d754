"""Moves each of a site's alarms through its life cycle, as conditions, operators and the clock require."""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, cast, get_args

from msgspec.structs import replace

from firedamp.alarms.lifecycle import (
    ACKNOWLEDGED,
    ACTIONS,
    CALLS,
    NORMAL,
    OUT_OF_SERVICE,
    RETURNED,
    SHELVED,
    SUPPRESSED,
    UNACKNOWLEDGED,
    next_state,
    refusal,
)
from firedamp.alarms.out_of_service import LONGEST_OUTAGE_MS, USUAL_OUTAGE_MS, WHOLE_FACE, is_silenced
from firedamp.schemas.alarms import RANK, Alarm, AlarmAction, Change, Priority, ServiceChanged, ServiceState
from firedamp.schemas.base import LONG_AGO_MS, Message
from firedamp.schemas.reasons import Code
from firedamp.site import Site
from firedamp.site.alarms import Situation
from firedamp_alert_grader.conditions import Blindness, Condition, doubling, has_doubled, key_of, with_more_why
from firedamp_alert_grader.state import PREDICTIONS, WHOLE_SITE, AlarmPoint, GraderState
from firedamp_alert_grader.suppression import find_suppressor
from firedamp_presentation.sentences import response, worded

REWORD_EVERY_MS = 300_000  # words that hold a figure, such as a clock's offset, can change every second
CROSSING_MS = 3000  # what was read from the store this close to a change of service may not show it yet
_NO_USER: dict[str, Any] = {"user": None, "comment": "", "action_id": None}


class AlarmManager:
    """Made for each message. It changes the grader's state, and collects in `outputs` the alarms that changed."""

    def __init__(self, site: Site, state: GraderState) -> None:
        self.site = site
        self.state = state
        self.points = state.points
        self.outputs: list[Message] = []

    def observe(self, condition: Condition) -> None:
        """Raises an alarm each time that a condition begins, and updates that alarm until the condition ends."""
        point, severity = self.points.get(condition.key), condition.severity
        if point and point.condition.severity and condition.is_later_occurrence_than(point.condition):
            self._update(point, point.condition.severity, point.condition.ended(_start_ms(condition)))
        if point and point.condition.severity:
            self._update(point, point.condition.severity, condition)
            self._sound_if_doubled(point, condition.recent_peak)
            if condition.is_advisory:
                self.update_blindness(condition.at_ms, condition.sensor or WHOLE_SITE)
        elif severity:
            self._raise(condition, severity, point)
            self._sound_if_doubled(self.points[condition.key], condition.peak)
        for kind in PREDICTIONS:
            other = self.points.get(key_of(kind, condition.sensor))
            if other and other.alarm.state == UNACKNOWLEDGED and find_suppressor(self.site, self.points, other.alarm):
                self._change(other, "suppressed", condition.at_ms)

    def explain(self, sensor: str, at_ms: int) -> None:
        """A limit alarm does not wait for its explanation, and gets it when it comes."""
        for direction in ("high", "low"):
            point = self.points.get(key_of("limit", sensor, direction))
            if point and (why := self._explanation_fields(point.alarm)):
                self._change(point, "explained", at_ms, **why)

    def update_blindness(self, at_ms: int, sensor: str = WHOLE_SITE) -> None:
        """Notes on each active alarm whether its sensor still gives readings."""
        for point in self.points.values():
            if point.alarm.active and sensor in (WHOLE_SITE, *self.site.meters_behind(point.alarm.sensor or "")):
                fields = self._blindness_of(point.condition)
                if fields["blind"] != point.alarm.blind:
                    self._change(point, "blinded" if fields["blind"] else "sighted", at_ms, **fields)

    def act(self, action: AlarmAction) -> None:
        point = next((point for point in self.points.values() if point.alarm.alarm_id == action.alarm_id), None)
        if point is None or refusal(point.alarm, action):
            return
        fields = _user_fields(action)
        point.answered_value = point.condition.value if point.alarm.active else point.condition.peak
        fields |= {"answered_by": action.user, "answer": action.comment}
        if action.action == "shelve":
            latest_ms = action.wall_ms + self.site.alarms.longest_shelf_ms
            fields["shelved_until_ms"] = min(action.until_ms or latest_ms, latest_ms)
            point.shelved_severity = point.alarm.severity
        self._change(point, ACTIONS[action.action], action.wall_ms, **fields)

    def change_service(self, request: ServiceChanged) -> None:
        state, name = self.state, request.sensor or WHOLE_FACE
        out = {other: state.out_until_ms.get(other) for other in state.out_of_service if other != name}
        if not request.in_service:
            until_ms = min(request.until_ms or request.wall_ms + USUAL_OUTAGE_MS, request.wall_ms + LONGEST_OUTAGE_MS)
            out[name] = None if name == WHOLE_FACE else until_ms
        state.service_changed_ms = request.wall_ms
        self._set_service(out, request.wall_ms, **_user_fields(request))

    def restate_service(self, stored: ServiceState) -> None:
        if abs(stored.wall_ms - self.state.service_changed_ms) >= CROSSING_MS:
            self._set_service({**stored.out_until_ms, **({WHOLE_FACE: None} if stored.closed else {})}, stored.wall_ms)

    def _set_service(self, out: Mapping[str, int | None], at_ms: int, **fields: Any) -> None:
        """`out` gives the time at which each sensor returns to service. A closed face has none."""
        state, now_ms = self.state, self.state.wall_ms or at_ms
        state.out_of_service = [name for name, until_ms in out.items() if until_ms is None or until_ms > now_ms]
        state.out_until_ms = {name: until_ms for name in state.out_of_service if (until_ms := out[name])}
        for point in self.points.values():
            change: Change = "taken_out_of_service" if self._is_silenced(point) else "returned_to_service"
            self._change(point, change, at_ms, **fields)

    def tick(self, wall_ms: int) -> None:
        if out := self.state.out_of_service:
            self._set_service({name: self.state.out_until_ms.get(name) for name in out}, wall_ms)
        for point in self.points.values():
            alarm = point.alarm
            if alarm.shelved_until_ms is not None and wall_ms >= alarm.shelved_until_ms:
                self._change(point, "shelf_expired", wall_ms)
            elif alarm.state == SUPPRESSED and point.grouped_under:
                if self.points[point.grouped_under].alarm.state not in (UNACKNOWLEDGED, ACKNOWLEDGED):
                    self._change(point, "released", wall_ms)
            elif alarm.state == UNACKNOWLEDGED and not alarm.escalated:
                point.waiting_since_ms = min(point.waiting_since_ms or wall_ms, wall_ms)
                if wall_ms - point.waiting_since_ms >= self.site.alarms.escalate_after_s * 1000:
                    self._change(point, "escalated", wall_ms, escalated=True)

    def adopt(self, previous: Site) -> None:
        """A new site file retires the alarms of what it no longer watches, and may reword the others."""
        gone = previous.sensors.keys() - self.site.sensors.keys()
        self.state.out_of_service = [name for name in self.state.out_of_service if name not in gone]
        for point in self.points.values():
            condition = point.condition
            if not condition.is_watched_at(self.site):
                # The condition is left as it is: its writer, if behind us, must not start a new alarm by updating it.
                self._change(point, "retired", condition.at_ms, active=False)
            elif not condition.is_watched_at(previous) and point.alarm.state == NORMAL:
                point.condition = replace(condition, severity=None)
            elif point.alarm.active and condition.situation in get_args(Situation):
                guidance = self._where_and_action(condition)
                if (guidance["where"], guidance["action"]) != (point.alarm.where, point.alarm.action):
                    self._change(point, "explained", condition.at_ms, **guidance)

    def _raise(self, condition: Condition, severity: Priority, earlier: AlarmPoint | None) -> None:
        occurrence = earlier.occurrence + 1 if earlier else 1
        start_ms, latest_ms = _start_ms(condition), earlier.latest_start_ms if earlier else LONG_AGO_MS
        # The count depends on what was heard before, so it is in the id only where the start may not be unique.
        identity = repr((self.site.site, condition.key, start_ms, *([occurrence] if start_ms <= latest_ms else [])))
        alarm = Alarm(
            alarm_id=blake2b(identity.encode(), digest_size=10).hexdigest(),
            revision=0,
            change="raised",
            changed_ms=condition.at_ms,
            kind=condition.kind,
            sensor=condition.sensor,
            state=UNACKNOWLEDGED,
            active=True,
            severity=severity,
            worst=severity,
            since_ms=start_ms,
            why=condition.why,
            why_codes=condition.why_codes,
            **condition.what_fields,
            **self._where_and_action(condition),
        )
        alarm = replace(alarm, **self._explanation_fields(alarm), **self._blindness_of(condition))
        point = self.points[condition.key] = AlarmPoint(condition, alarm, occurrence)
        point.latest_start_ms = max(start_ms, latest_ms)
        if earlier:
            alarm = self._replace_earlier(earlier, point)
        if self._is_silenced(point):
            alarm = replace(alarm, state=OUT_OF_SERVICE)
        self._publish(point, alarm, "raised", condition.at_ms)

    def _replace_earlier(self, earlier: AlarmPoint, point: AlarmPoint) -> Alarm:
        """The new alarm takes the old one's place in the list, with its shelving or its wait for an answer."""
        old, new = earlier.alarm, point.alarm
        if old.state == RETURNED:
            point.waiting_since_ms = earlier.waiting_since_ms
            new = replace(new, missed=old.missed + 1)
        elif old.state == SHELVED and RANK[new.severity] <= RANK[earlier.shelved_severity]:
            point.shelved_severity, point.answered_value = earlier.shelved_severity, earlier.answered_value
            new = replace(new, state=SHELVED, shelved_until_ms=old.shelved_until_ms)
            new = replace(new, answered_by=old.answered_by, answer=old.answer)
        self._change(earlier, "superseded", new.since_ms)
        return new

    def _update(self, point: AlarmPoint, before: Priority, condition: Condition) -> None:
        condition = point.condition = condition.continuing(point.condition)
        alarm, severity = point.alarm, condition.severity
        if severity is None:
            ended = {"active": False, "ended_ms": condition.at_ms, **_blind_fields(None)}
            self._change(point, "retired" if condition.retired else "returned", condition.at_ms, **ended)
        elif condition.sounds and not alarm.sounds and alarm.state == SUPPRESSED and severity == before:
            self._change(point, "released", condition.at_ms)
        elif severity != before or _differs_at_same_severity(alarm, condition):
            self._change(
                point,
                _severity_change(before, severity),
                condition.at_ms,
                severity=severity,
                worst=max(alarm.worst, severity, key=RANK.__getitem__),
                **condition.what_fields,
                **self._why_fields(point),
                **self._where_and_action(condition),
            )
        elif condition.kind in ("system", "sensor_fault"):
            self._reword(point)

    def _sound_if_doubled(self, point: AlarmPoint, now: float | None) -> None:
        condition, alarm = point.condition, point.alarm
        # Where the reading at the time is not known, as after an upgrade, it was at least the limit.
        before = condition.limit if point.answered_value is None else point.answered_value
        if not alarm.active or alarm.state not in (ACKNOWLEDGED, SHELVED) or before is None or now is None:
            return
        if has_doubled(self.site, condition, before, now):
            what = doubling(self.site, condition, alarm.state, before, now)
            self._change(point, "worsened", condition.at_ms, **worded(what=what))

    def _reword(self, point: AlarmPoint) -> None:
        condition, now_ms = point.condition, self.state.wall_ms or point.condition.at_ms
        differs = condition.what != point.alarm.what or not set(condition.why) <= set(point.alarm.why)
        if differs and abs(now_ms - point.reworded_ms) >= REWORD_EVERY_MS:
            point.reworded_ms = now_ms
            self._change(point, "explained", now_ms, **condition.what_fields, **self._why_fields(point))

    def _change(self, point: AlarmPoint, change: Change, at_ms: int, **fields: Any) -> None:
        """Does nothing where the life cycle does not allow the change."""
        if state := next_state(point.alarm, change):
            self._publish(point, replace(point.alarm, state=state, **_NO_USER | fields), change, at_ms)

    def _publish(self, point: AlarmPoint, alarm: Alarm, change: Change, at_ms: int) -> None:
        """Every change ends here, as the alarm's next revision."""
        alarm = replace(alarm, sounds=point.condition.sounds)
        if alarm.state == UNACKNOWLEDGED and not alarm.sounds:
            alarm = replace(alarm, state=SUPPRESSED)
        would_sound = change in CALLS and alarm.state == UNACKNOWLEDGED
        suppressor = find_suppressor(self.site, self.points, alarm) if would_sound else None
        state = SUPPRESSED if suppressor else alarm.state
        if state not in (ACKNOWLEDGED, SHELVED, NORMAL):
            alarm = replace(alarm, answered_by=None, answer="")
        waiting = state in (UNACKNOWLEDGED, RETURNED)
        if not waiting:
            point.waiting_since_ms = None
        count = point.changes[change] = point.changes.get(change, 0) + 1
        by_our_clock = alarm.user or alarm.kind == "system"  # otherwise `at_ms` is a reading's, and may be years old
        point.alarm = replace(
            alarm,
            state=state,
            revision=alarm.revision + 1,
            sounded_revision=alarm.revision + 1 if would_sound and not suppressor else alarm.sounded_revision,
            change=change,
            change_id=f"{alarm.alarm_id}-{change}-{count}",
            changed_ms=at_ms if by_our_clock else self.state.wall_ms or at_ms,
            escalated=alarm.escalated and waiting,
            shelved_until_ms=alarm.shelved_until_ms if state == SHELVED else None,
            **self._limit_fields(point.condition),
        )
        self.outputs.append(point.alarm)
        if suppressor and alarm.kind == "sensor_fault":
            self._group(point, suppressor, at_ms)

    def _group(self, point: AlarmPoint, suppressor: AlarmPoint, at_ms: int) -> None:
        point.grouped_under = suppressor.condition.key
        self._change(suppressor, "explained", at_ms, **self._why_fields(suppressor))

    def _why_fields(self, point: AlarmPoint) -> dict[str, Any]:
        condition = point.condition
        if condition.kind != "sensor_fault":
            given = condition.why or condition.is_advisory
            return {"why": condition.why, "why_codes": condition.why_codes} if given else {}
        group = (other.alarm for other in self.points.values() if other.grouped_under == condition.key)
        names = [alarm.sensor or "" for alarm in group if alarm.state == SUPPRESSED]
        return with_more_why(condition.why, condition.why_codes, [Code.FAILED_TOGETHER(sensors=names)] if names else [])

    def _limit_fields(self, condition: Condition) -> dict[str, Any]:
        if condition.kind != "limit":
            return {}
        sensor = self.site.sensors.get(condition.sensor or "")
        figures = {"value": condition.value, "peak": condition.peak, "limit": condition.limit}
        return {**figures, "direction": condition.variant, **({"unit": sensor.unit} if sensor else {})}

    def _is_silenced(self, point: AlarmPoint) -> bool:
        condition = point.condition
        return is_silenced(self.site, self.state.out_of_service, condition.kind, condition.sensor, condition.variant)

    def _where_and_action(self, condition: Condition) -> dict[str, Any]:
        sensor = self.site.sensors.get(condition.sensor or "")
        own = {"action": condition.action, "action_code": None} if condition.action else None
        return {
            "where": ", ".join(filter(None, [condition.sensor, sensor.location if sensor else None, self.site.site])),
            **(own or response(self.site, cast(Situation, condition.situation))),
        }

    def _explanation_fields(self, alarm: Alarm) -> dict[str, Any]:
        """The fields that explain a limit alarm, if it still lacks them and they have come."""
        if alarm.why or alarm.kind != "limit" or alarm.sensor not in self.state.explanations:
            return {}
        at_ms, why = self.state.explanations[alarm.sensor]
        slack_ms = self.site.source_silent_after_ms  # the scorer goes by frames, the detector by readings
        if not alarm.since_ms - slack_ms <= at_ms <= (alarm.ended_ms or at_ms) + slack_ms:
            return {}
        return {"why": why, "why_codes": self.state.explanation_codes.get(alarm.sensor, ())}

    def _blindness_of(self, condition: Condition) -> dict[str, Any]:
        blindness = condition.blind
        if condition.sensor and condition.kind != "sensor_fault":
            blindness = blindness or self.state.blind.get(condition.sensor) or self.state.blind.get(WHOLE_SITE)
            unseen = [name for name in self.site.meters_behind(condition.sensor) if name in self.state.blind]
            if unseen and not blindness:  # a derived sensor has no fault of its own
                blindness = Blindness.of(self.state.blind[unseen[0]].since_ms, Code.BLIND_INPUTS(sensors=unseen))
            if condition.kind == "forecast":
                blindness = blindness or self.state.unforecast.get(condition.sensor)
        return _blind_fields(blindness)


def _blind_fields(blindness: Blindness | None) -> dict[str, Any]:
    if blindness is None:
        return {"blind": "", "blind_code": None, "blind_since_ms": None}
    return {"blind": blindness.text, "blind_code": blindness.code, "blind_since_ms": blindness.since_ms}


def _start_ms(condition: Condition) -> int:
    return condition.at_ms if condition.since_ms is None else condition.since_ms


def _differs_at_same_severity(alarm: Alarm, condition: Condition) -> bool:
    """At the same severity: a silent sensor has turned faulty, a limit has been changed, or an advisory reworded."""
    if condition.kind == "limit":
        return alarm.limit not in (None, condition.limit)
    if condition.is_advisory:
        return (alarm.what, alarm.why) != (condition.what, condition.why) or condition.action not in ("", alarm.action)
    return condition.kind == "sensor_fault" and condition.what != alarm.what


def _severity_change(before: Priority, after: Priority) -> Change:
    if after == before:
        return "explained"
    return "worsened" if RANK[after] > RANK[before] else "eased"


def _user_fields(request: AlarmAction | ServiceChanged) -> dict[str, Any]:
    return {"user": request.user, "comment": request.comment, "action_id": request.action_id}
