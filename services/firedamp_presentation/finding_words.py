"""Findings in a user's words, the same on the console and in reports."""

from collections.abc import Mapping

from firedamp.findings import Finding, FindingStatus
from firedamp_presentation.causes import cause_title
from firedamp_presentation.language import _, ngettext
from firedamp_presentation.wording import integer


def finding_cause_title(cause: str) -> str:
    """Also of a cause that Firedamp suggested."""
    own = {
        "gas_test": _("Gas test"),
        "meter_fault": _("Meter fault"),
        "meter": _("Gas test or meter fault"),
        "other": _("Another cause"),
        "unknown": _("Cause not found"),
    }
    return own.get(cause) or cause_title(cause)


def finding_mark(finding: Finding) -> str:
    """What the register says of a row that has a finding."""
    words = {
        "signed": _("%(cause)s, signed by %(who)s"),
        "confirmed": _("%(cause)s, confirmed by %(who)s: not counted as gas"),
        "unconfirmed": _("%(cause)s, says %(who)s: counted as gas until an engineer confirms it"),
        "outdated": _("%(cause)s, said %(who)s, but the exceedance has grown since"),
    }
    return words[finding.status] % {"cause": finding_cause_title(finding.cause), "who": finding.who}


def not_gas_marks(causes: Mapping[str, str]) -> dict[str, str]:
    """The same for the register of a file, by exceedance id."""
    mark = _("%(cause)s, confirmed: not counted as gas")
    return {row_id: mark % {"cause": finding_cause_title(cause)} for row_id, cause in causes.items()}


def not_gas_sentence(count: int) -> str:
    text = ngettext(
        "%(count)s exceedance was a confirmed gas test or meter fault. It is marked in the register, and not counted.",
        "%(count)s exceedances were confirmed gas tests or meter faults. "
        "They are marked in the register, and not counted.",
        count,
    )
    return text % {"count": integer(count)}


def status_title(status: FindingStatus) -> str:
    return {
        "signed": _("Signed"),
        "confirmed": _("Confirmed: not gas"),
        "unconfirmed": _("Waits for an engineer"),
        "outdated": _("Has grown since"),
    }[status]


def register_marks(findings: Mapping[str, Finding]) -> dict[str, str]:
    """By exceedance id, for the register of a report: each finding, and what was done."""
    return {key: f"{finding_mark(it)} ({it.action})" if it.action else finding_mark(it) for key, it in findings.items()}
