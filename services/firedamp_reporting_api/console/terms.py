"""The console's words for the API's codes and values."""

from decimal import Decimal

from firedamp.access import SCOPE_WORDS
from firedamp.schemas.reasons import Reason
from firedamp.site import Site
from firedamp_presentation.language import N_, TranslatedTable
from firedamp_presentation.sentences import known, paragraph, sentence
from firedamp_presentation.wording import with_local_marks
from firedamp_reporting_api.status.views import FindingItem, SiteSummary

DIRECTIONS = TranslatedTable({"rising": N_("▲ rising"), "falling": N_("▼ falling"), "steady": N_("steady")})
MODEL_STATES = TranslatedTable({"in_force": N_("In force"), "shadow": N_("Shadow"), "stored": N_("Stored")})
SEVERITIES = TranslatedTable({"advisory": N_("advisory"), "warning": N_("warning"), "alarm": N_("alarm")})
WANTS = TranslatedTable(
    {
        "everything": N_("everything"),
        "alarms": N_("alarms"),
        "escalations": N_("escalations"),
        "no_alarms": N_("no alarms"),
    }
)
SCOPES = TranslatedTable(SCOPE_WORDS)
METER_ACTIONS = TranslatedTable(
    {
        "move": N_("Move"),
        "replace": N_("Replace"),
        "retire": N_("Retire"),
        "take_out_of_service": N_("Take out of service"),
        "return_to_service": N_("Return to service"),
    }
)
ALARM_CHANGES = TranslatedTable(
    {
        "raised": N_("Raised"),
        "worsened": N_("Worsened"),
        "eased": N_("Eased"),
        "returned": N_("Over"),
        "explained": N_("Details updated"),
        "blinded": N_("Its sensor went blind"),
        "sighted": N_("Its sensor reports again"),
        "acknowledged": N_("Acknowledged"),
        "acknowledgement_undone": N_("Acknowledgement undone"),
        "shelved": N_("Shelved"),
        "unshelved": N_("Taken off the shelf"),
        "taken_out_of_service": N_("Taken out of service"),
        "returned_to_service": N_("Returned to service"),
        "escalated": N_("Escalated"),
        "shelf_expired": N_("Its time on the shelf ended"),
        "suppressed": N_("Covered by another alarm"),
        "released": N_("No longer covered"),
        "superseded": N_("Followed by a new alarm"),
        "retired": N_("No longer watched"),
    }
)
REVIEWS = TranslatedTable({"week": N_("Also the weekly review"), "month": N_("Also the monthly review")})
NOTICES = TranslatedTable({"test": N_("Test"), "heartbeat": N_("Heartbeat"), "review": N_("Ventilation review")})


def typed_number(value: float | None) -> str | None:
    """For a field of a form: every digit, with no exponent and no mark between thousands."""
    return None if value is None else with_local_marks(f"{Decimal(str(value)):f}")


def described_reason(finding: FindingItem | SiteSummary, site: Site) -> str:
    """Its `reason`, with the description after each sensor's tag."""
    reasons = [Reason(code=it.code, params=it.params) for it in finding.reason_codes]
    if not reasons or not all(map(known, reasons)):
        return finding.reason
    return paragraph(*(sentence(reason, site=site) for reason in reasons))
