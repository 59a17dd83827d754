"""Changes of a site file, and entries of the audit log, in a user's words."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from firedamp.access import ALL_SITES
from firedamp_presentation.wording import listed, moment

LIMIT_WORDS = {
    "warning": "warning limit",
    "alarm": "alarm limit",
    "low_warning": "low warning limit",
    "low_alarm": "low alarm limit",
}
_ACTIONS = {
    "alarm.acknowledge": "Acknowledged an alarm",
    "alarm.acknowledge_again": "Acknowledged an alarm again",
    "alarm.undo_acknowledge": "Undid an acknowledgement",
    "alarm.shelve": "Shelved an alarm",
    "alarm.unshelve": "Took an alarm off the shelf",
    "alarm.comment": "Commented on an alarm",
    "meter.calibrate": "Declared a calibration of {}",
    "meter.end_calibration": "Ended the calibration of {}",
    "meter.complete_calibration": "Completed the result of a calibration of {}",
    "meter.move": "Moved {}",
    "meter.replace": "Replaced {}",
    "meter.retire": "Retired {}",
    "meter.take_out_of_service": "Took {} out of service",
    "meter.return_to_service": "Returned {} to service",
    "face.close": "Closed the face",
    "face.reopen": "Reopened the face",
    "site.publish": "Published the site file",
    "model.add": "Added model {}",
    **dict.fromkeys(("model.promote", "model.shadow", "model.unshadow", "model.roll_back", "model.withdraw"), "{}"),
    "destination.add": "Added the destination {}",
    "destination.remove": "Removed the destination {}",
    "destination.test": "Sent a test to {}",
    "note.add": "Left a handover note",
    "user.add": "Added the user {}",
    "user.change": "Changed the user {}",
    "user.password": "Changed the password of {}",
    "token.issue": "Issued the token {}",
    "token.revoke": "Revoked the token {}",
    "session.start": "Signed in",
    "session.end": "Signed out",
    "session.refused": "Was refused at sign-in",
    "unconfirmed": "Got no confirmation that {} took effect",
}
_DETAIL_WORDS = {"what": "Alarm", "site_version": "Version", "scopes": "May", "wants": "Gets", "start": "From"}
_TIMES = ("start", "end", "until")
_SAID_ELSEWHERE = ("change", "changes", "before", "after", "model_version", "shadow_version", "sensor")
_SETTING_UNITS = {"_s": "in seconds", "_ms": "in milliseconds"}


def on_site_clock(iso_time: str, zone: ZoneInfo) -> str:
    """A model's dates are not checked when it is stored, so what is no time stays as it is."""
    try:
        time = datetime.fromisoformat(iso_time)
        return moment(time.replace(tzinfo=time.tzinfo or zone).timestamp() * 1000, zone)
    except (ValueError, OverflowError):
        return iso_time


def describe_action(action: str, subject: str) -> str:
    if action in _ACTIONS:
        return _ACTIONS[action].format(subject)
    return f"{_words(action.partition('.')[2] or action).capitalize()}: {subject}"


def describe_details(details: Mapping[str, Any], zone: ZoneInfo) -> list[str]:
    """A line for each fact of an audit entry."""
    lines = []
    for key, value in details.items():
        if value is not None and key not in _SAID_ELSEWHERE and not key.endswith("_id"):
            shown = on_site_clock(value, zone) if key in _TIMES else None
            lines.append(f"{_DETAIL_WORDS.get(key, _words(key).capitalize())}: {shown or _value(value, key)}")
    for key, value in details.get("after", {}).items():
        if key == "disabled":
            lines.append("Disabled" if value else "Enabled again")
        else:
            lines.append(
                f"{_words(key).capitalize()} from {_value(details['before'][key], key)} to {_value(value, key)}"
            )
    withdrawn = [part.capitalize() for part in details.get("change", "").split("; ") if part.startswith("withdrew")]
    return [*lines, *describe_site_changes(details.get("changes", {})), *withdrawn]


def describe_site_changes(changes: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """`changes` has the values `before` and `after` by their place in the file, such as 'sensors.MM116.warning'."""
    lines = (_site_change(place, change["before"], change["after"]) for place, change in changes.items())
    return list(dict.fromkeys(lines))


def _site_change(place: str, before: Any, after: Any) -> str:
    section, _, rest = place.partition(".")
    if section == "source":  # its addresses are not for everyone who reads the history
        return "Settings of the sources changed"
    if section in ("sensors", "derived") and (isinstance(before, dict) or isinstance(after, dict)):
        return f"{rest} {'removed' if after is None else 'added'}"
    if section in ("sensors", "derived"):
        name, _, key = rest.rpartition(".")
        setting = f"{name}: {LIMIT_WORDS.get(key) or _words(key)}"
    else:
        setting = ", ".join(map(_words, place.split("."))).capitalize()
    return f"{setting} from {_value(before, place)} to {_value(after, place)}"


def _words(key: str) -> str:
    for suffix, unit in _SETTING_UNITS.items():
        if key.endswith(suffix):
            return f"{_words(key.removesuffix(suffix))} ({unit})"
    return key.replace("_", " ")


def _value(value: Any, key: str = "") -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return f"{value:.15g}"
        case _ if not value:
            return "none"
        case dict() if key == "roles":
            return listed(f"{role} at {_value(site)}" for site, role in value.items())
        case dict():
            return ", ".join(f"{_words(name)} {_value(it)}" for name, it in value.items() if it is not None)
        case list() if key == "airflow":
            return " and ".join(" → ".join(chain) for chain in value)
        case list():
            return (" and " if isinstance(value[0], dict | list) else ", ").join(map(_value, value))
        case _:
            return "every site" if value == ALL_SITES else str(value)
