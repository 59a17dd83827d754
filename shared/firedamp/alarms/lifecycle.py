"""The life cycle of an alarm, after ISA-18.2."""

from firedamp.schemas.alarms import RANK, Action, Alarm, AlarmAction, AlarmState, Change
from firedamp.translation import N_, _

UNACKNOWLEDGED: AlarmState = "unacknowledged"
ACKNOWLEDGED: AlarmState = "acknowledged"
RETURNED: AlarmState = "returned_unacknowledged"
SHELVED: AlarmState = "shelved"
SUPPRESSED: AlarmState = "suppressed"
OUT_OF_SERVICE: AlarmState = "out_of_service"
NORMAL: AlarmState = "normal"

_STANDING = (UNACKNOWLEDGED, ACKNOWLEDGED, SHELVED, SUPPRESSED, OUT_OF_SERVICE)
_STAYS = {state: state for state in _STANDING}

# For each change, the states in which it can happen and where it leads. An alarm is raised as unacknowledged, or
# straight into shelved, suppressed or out of service.
TRANSITIONS: dict[Change, dict[AlarmState, AlarmState]] = {
    "worsened": _STAYS | {ACKNOWLEDGED: UNACKNOWLEDGED, SHELVED: UNACKNOWLEDGED, SUPPRESSED: UNACKNOWLEDGED},
    "returned": {
        UNACKNOWLEDGED: RETURNED,
        ACKNOWLEDGED: NORMAL,
        SHELVED: SHELVED,
        SUPPRESSED: NORMAL,
        OUT_OF_SERVICE: NORMAL,
    },
    "eased": _STAYS,
    "explained": _STAYS | {RETURNED: RETURNED},
    "blinded": _STAYS,
    "sighted": _STAYS,
    "acknowledged": {UNACKNOWLEDGED: ACKNOWLEDGED, RETURNED: NORMAL},
    "acknowledgement_undone": {ACKNOWLEDGED: UNACKNOWLEDGED},
    "escalated": {UNACKNOWLEDGED: UNACKNOWLEDGED},
    "shelved": {UNACKNOWLEDGED: SHELVED, ACKNOWLEDGED: SHELVED, RETURNED: SHELVED},
    "unshelved": {SHELVED: UNACKNOWLEDGED},
    "shelf_expired": {SHELVED: UNACKNOWLEDGED},
    "suppressed": {UNACKNOWLEDGED: SUPPRESSED},
    "released": {SUPPRESSED: UNACKNOWLEDGED},
    "taken_out_of_service": dict.fromkeys((UNACKNOWLEDGED, ACKNOWLEDGED, SHELVED, SUPPRESSED), OUT_OF_SERVICE),
    "returned_to_service": {OUT_OF_SERVICE: UNACKNOWLEDGED},
    "superseded": {RETURNED: NORMAL, SHELVED: NORMAL},
    "retired": dict.fromkeys(_STANDING, NORMAL),
}

ACTIONS: dict[Action, Change] = {
    "acknowledge": "acknowledged",
    "undo_acknowledge": "acknowledgement_undone",
    "shelve": "shelved",
    "unshelve": "unshelved",
}
SILENCING: tuple[Action, ...] = ("acknowledge", "shelve")

_ACTION_WORDS: dict[Action, str] = {
    "acknowledge": N_("acknowledge"),
    "undo_acknowledge": N_("undo acknowledge"),
    "shelve": N_("shelve"),
    "unshelve": N_("unshelve"),
}
_STATE_WORDS: dict[AlarmState, str] = {
    UNACKNOWLEDGED: N_("unacknowledged"),
    ACKNOWLEDGED: N_("acknowledged"),
    RETURNED: N_("returned unacknowledged"),
    SHELVED: N_("shelved"),
    SUPPRESSED: N_("suppressed"),
    OUT_OF_SERVICE: N_("out of service"),
    NORMAL: N_("normal"),
}

# The changes that call for the dispatcher's attention, if they leave the alarm unacknowledged.
CALLS: frozenset[Change] = frozenset({"raised", "worsened", "released", "shelf_expired", "returned_to_service"})


def next_state(alarm: Alarm, change: Change) -> AlarmState | None:
    """None if the change cannot happen to this alarm."""
    state = TRANSITIONS[change].get(alarm.state)
    # What comes off the shelf after its condition has passed has nothing left to say.
    return NORMAL if state in (UNACKNOWLEDGED, OUT_OF_SERVICE) and not alarm.active else state


def sounded(alarm: Alarm) -> bool:
    """Whether its last change sounded the horn."""
    return alarm.change in CALLS and alarm.state == UNACKNOWLEDGED


def possible_actions(alarm: Alarm) -> tuple[Action, ...]:
    return tuple(action for action, change in ACTIONS.items() if next_state(alarm, change))


def refusal(alarm: Alarm, action: AlarmAction) -> str | None:
    """Why the alarm, as it is now, does not allow the action."""
    if action.action not in possible_actions(alarm):
        words = {"action": _(_ACTION_WORDS[action.action]), "state": _(_STATE_WORDS[alarm.state])}
        return _("Cannot %(action)s an alarm that is %(state)s.") % words
    silences = action.action in SILENCING
    if silences and action.seen_severity and RANK[alarm.severity] > RANK[action.seen_severity]:
        return _("The alarm has worsened since it was shown. Look at it again.")
    if silences and action.seen_revision is not None and alarm.sounded_revision > action.seen_revision:
        return _("The alarm has sounded again since it was shown. Look at it again.")
    return None
