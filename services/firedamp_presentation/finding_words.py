"""Findings in a user's words, the same on the console and in reports."""

from firedamp.findings import Finding
from firedamp_presentation.causes import cause_title
from firedamp_presentation.language import _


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
