"""Changes of a site file, and entries of the audit log, in a user's words."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from firedamp.access import ALL_SITES
from firedamp.schemas.reasons import Reason
from firedamp_presentation.finding_words import finding_cause_title
from firedamp_presentation.language import N_, TranslatedTable, _
from firedamp_presentation.sentences import sentence
from firedamp_presentation.wording import listed, moment, separated, with_local_marks

LIMIT_WORDS = TranslatedTable(
    {
        "warning": N_("warning limit"),
        "alarm": N_("alarm limit"),
        "low_warning": N_("low warning limit"),
        "low_alarm": N_("low alarm limit"),
    }
)
_SENSOR_KEYS = TranslatedTable({"location": N_("location"), "description": N_("description")})
_ACTIONS = TranslatedTable(
    {
        "alarm.acknowledge": N_("Acknowledged an alarm"),
        "alarm.acknowledge_again": N_("Acknowledged an alarm again"),
        "alarm.undo_acknowledge": N_("Undid an acknowledgement"),
        "alarm.shelve": N_("Shelved an alarm"),
        "alarm.unshelve": N_("Took an alarm off the shelf"),
        "alarm.comment": N_("Commented on an alarm"),
        "meter.calibrate": N_("Declared a calibration of {subject}"),
        "meter.end_calibration": N_("Ended the calibration of {subject}"),
        "meter.complete_calibration": N_("Completed the result of a calibration of {subject}"),
        "meter.clear_suspicion": N_("Cleared the suspicion of {subject}"),
        "meter.move": N_("Moved {subject}"),
        "meter.replace": N_("Replaced {subject}"),
        "meter.retire": N_("Retired {subject}"),
        "meter.take_out_of_service": N_("Took {subject} out of service"),
        "meter.return_to_service": N_("Returned {subject} to service"),
        "face.close": N_("Closed the face"),
        "face.reopen": N_("Reopened the face"),
        "site.publish": N_("Published the site file"),
        "plan.upload": N_("Uploaded a picture of the plan"),
        "plan.place": N_("Changed places on the plan"),
        "plan.remove": N_("Removed the plan’s picture"),
        "plan.restore": N_("Restored an earlier plan"),
        "model.add": N_("Added model {subject}"),
        "destination.add": N_("Added the destination {subject}"),
        "destination.remove": N_("Removed the destination {subject}"),
        "destination.test": N_("Sent a test to {subject}"),
        "finding.sign": N_("Signed a finding for an exceedance of {subject}"),
        "finding.correct": N_("Corrected the finding for an exceedance of {subject}"),
        "shift.plan": N_("Entered the plan for a shift"),
        "note.add": N_("Left a handover note"),
        "user.add": N_("Added the user {subject}"),
        "user.change": N_("Changed the user {subject}"),
        "user.password": N_("Changed the password of {subject}"),
        "token.issue": N_("Issued the token {subject}"),
        "token.revoke": N_("Revoked the token {subject}"),
        "session.start": N_("Signed in"),
        "session.end": N_("Signed out"),
        "session.refused": N_("Was refused at sign-in"),
        "unconfirmed": N_("Got no confirmation that {subject} took effect"),
    }
)
_SAID_BY_THEIR_SUBJECT = ("model.promote", "model.shadow", "model.unshadow", "model.roll_back", "model.withdraw")
_DETAIL_WORDS = TranslatedTable(
    {
        "what": N_("Alarm"),
        "site_version": N_("Version"),
        "plan_version": N_("Version"),
        "sensors": N_("Sensors"),
        "scopes": N_("May"),
        "wants": N_("Gets"),
        "reviews": N_("Reviews"),
        "start": N_("From"),
        "end": N_("End"),
        "until": N_("Until"),
        "address": N_("Address"),
        "channel": N_("Channel"),
        "language": N_("Language"),
        "location": N_("Location"),
        "lowest_severity": N_("Lowest severity"),
        "outlooks": N_("Also the outlook for each shift"),
        "cutting_hours": N_("Cutting, in hours"),
        "pressure_change_hpa": N_("Change of pressure, in hPa"),
        "roles": N_("Roles"),
        "sites": N_("Sites"),
        "test_gas": N_("Test gas"),
        "wall_display": N_("Wall display"),
        "done": N_("Done"),
        "result": N_("Result"),
        "zero_found": N_("Zero as found"),
        "zero_left": N_("Zero as left"),
        "span_found": N_("Span as found"),
        "span_left": N_("Span as left"),
        "response_s": N_("Response time (in seconds)"),
    }
)
ROLE_WORDS = TranslatedTable(
    {
        "viewer": N_("viewer"),
        "dispatcher": N_("dispatcher"),
        "engineer": N_("engineer"),
        "administrator": N_("administrator"),
    }
)
# These details hold a code, which is also its English word.
_CODES = ("scopes", "wants", "lowest_severity", "result", "reviews")
N_("week"), N_("month")  # of reviews
# The history of a setup is stored as these sentences.
_SETUP_CHANGES = (
    N_("Published site file %(version)s"),
    N_("Promoted model %(version)s"),
    N_("Put model %(version)s in shadow"),
    N_("Took model %(version)s out of shadow"),
    N_("Withdrew model %(version)s"),
    N_("Rolled back to model %(version)s"),
)
_WITHDRAWN = N_("withdrew model %(version)s, which no longer fits")
_TIMES = ("start", "end", "until")
_SAID_ELSEWHERE = ("what_code", "change", "changes", "before", "after", "model_version", "shadow_version", "sensor")
_SETTING_UNITS = TranslatedTable({"_s": N_("in seconds"), "_ms": N_("in milliseconds")})


def on_site_clock(iso_time: str, zone: ZoneInfo) -> str:
    """A model's dates are not checked when it is stored, so what is no time stays as it is."""
    try:
        time = datetime.fromisoformat(iso_time)
        return moment(time.replace(tzinfo=time.tzinfo or zone).timestamp() * 1000, zone)
    except (ValueError, OverflowError):
        return iso_time


def describe_action(action: str, subject: str) -> str:
    if action in _SAID_BY_THEIR_SUBJECT:
        return describe_setup_change(subject)
    if action in _ACTIONS:
        return _ACTIONS[action].format(subject=subject)
    return f"{_words(action.partition('.')[2] or action).capitalize()}: {subject}"


def describe_setup_change(english: str) -> str:
    """Without the list of what changed in a site file, which is made again from its versions."""
    for template in _SETUP_CHANGES:
        if found := re.match(template % {"version": r"([^\s;]+)"}, english):
            return _(template) % {"version": found[1]}
    return _("Rolled back to no model") if english == "Rolled back to no model" else english


def describe_withdrawals(english: str) -> list[str]:
    """Of the models that gave way to a site file."""
    return [_(_WITHDRAWN) % {"version": it} for it in re.findall("; " + _WITHDRAWN % {"version": r"(\S+)"}, english)]


def describe_details(details: Mapping[str, Any], zone: ZoneInfo) -> list[str]:
    """A line for each fact of an audit entry."""
    lines = []
    for key, value in details.items():
        if key == "finding":
            lines.append(_("Cause: %(cause)s") % {"cause": finding_cause_title(value)})
        elif value is not None and key not in _SAID_ELSEWHERE and not key.endswith("_id"):
            shown = on_site_clock(value, zone) if key in _TIMES else None
            if key == "what" and details.get("what_code"):
                shown = sentence(Reason(**details["what_code"]), value)
            lines.append(f"{_detail(key)}: {shown or _value(value, key)}")
    for key, value in details.get("after", {}).items():
        if key == "disabled":
            lines.append(_("Disabled") if value else _("Enabled again"))
        else:
            lines.append(_changed(_detail(key), details["before"][key], value, key))
    withdrawn = [line.capitalize() for line in describe_withdrawals(details.get("change", ""))]
    return [*lines, *describe_site_changes(details.get("changes", {})), *withdrawn]


def describe_site_changes(changes: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """`changes` has the values `before` and `after` by their place in the file, such as 'sensors.MM116.warning'."""
    lines = (_site_change(place, change["before"], change["after"]) for place, change in changes.items())
    return list(dict.fromkeys(lines))


def _site_change(place: str, before: Any, after: Any) -> str:
    section, _dot, rest = place.partition(".")
    if section == "source":  # its addresses are not for everyone who reads the history
        return _("Settings of the sources changed")
    if section in ("sensors", "derived") and (isinstance(before, dict) or isinstance(after, dict)):
        return (_("%(sensor)s removed") if after is None else _("%(sensor)s added")) % {"sensor": rest}
    if section in ("sensors", "derived"):
        name, _dot, key = rest.rpartition(".")
        setting = f"{name}: {LIMIT_WORDS.get(key) or _SENSOR_KEYS.get(key) or _words(key)}"
    else:
        setting = ", ".join(map(_words, place.split("."))).capitalize()
    return _changed(setting, before, after, place)


def _changed(setting: str, before: Any, after: Any, key: str) -> str:
    values = {"setting": setting, "before": _value(before, key), "after": _value(after, key)}
    return _("%(setting)s from %(before)s to %(after)s") % values


def _detail(key: str) -> str:
    return _DETAIL_WORDS.get(key) or _words(key).capitalize()


def _words(key: str) -> str:
    for suffix, unit in _SETTING_UNITS.items():
        if key.endswith(suffix):
            return f"{_words(key.removesuffix(suffix))} ({unit})"
    return key.replace("_", " ")


def _value(value: Any, key: str = "") -> str:
    match value:
        case bool():
            return _("yes") if value else _("no")
        case int() | float():
            return with_local_marks(f"{value:.15g}")
        case _ if not value:
            return _("none")
        case str() if key in _CODES:
            return _(value.replace("_", " "))
        case list() if key in _CODES:
            return separated(map(_, value))
        case dict() if key == "roles":
            return listed(
                _("%(role)s at %(site)s") % {"role": ROLE_WORDS.get(role, role), "site": _value(site)}
                for site, role in value.items()
            )
        case dict():
            return ", ".join(f"{_words(name)} {_value(it)}" for name, it in value.items() if it is not None)
        case list() if key == "airflow":
            return _(" and ").join(" → ".join(chain) for chain in value)
        case list():
            return (_(" and ") if isinstance(value[0], dict | list) else ", ").join(map(_value, value))
        case _:
            return _("every site") if value == ALL_SITES else str(value)
