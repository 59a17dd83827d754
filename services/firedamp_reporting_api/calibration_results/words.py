"""A calibration's result in words."""

from firedamp.site import Sensor
from firedamp_presentation.language import N_, TranslatedTable, _
from firedamp_presentation.sentences import paragraph
from firedamp_presentation.wording import duration, with_local_marks
from firedamp_reporting_api.calibration_results.store import CalibrationResult

RESULT_WORDS = TranslatedTable(
    {
        "pending": N_("Not ended"),
        "passed": N_("Passed"),
        "failed": N_("Failed"),
        "not_done": N_("Not done"),
        "not_recorded": N_("No result on record"),
    }
)
# As the audit log holds them.
AUDITED_RESULTS = {
    "passed": N_("passed"),
    "failed": N_("failed"),
    "not_done": N_("not done"),
    "not_recorded": N_("not recorded"),
}
FIGURE_WORDS = TranslatedTable(
    {
        "zero_found": N_("Zero as found"),
        "zero_left": N_("Zero as left"),
        "span_found": N_("Span as found"),
        "span_left": N_("Span as left"),
        "response_s": N_("Response time"),
    }
)


def describe_result(outcome: CalibrationResult, sensor: Sensor | None) -> str:
    def figure(name: str, value: float) -> str:
        shown = duration(value * 1000) if name == "response_s" else _exactly(value, sensor)
        text = f"{FIGURE_WORDS[name]} {shown}"
        return _("%(figure)s (entered)") % {"figure": text} if name in outcome.entered else text

    parts = [RESULT_WORDS[outcome.result]]
    parts += [figure(name, value) for name, value in outcome.figures._asdict().items() if value is not None]
    if outcome.tolerance is not None and outcome.result in ("passed", "failed"):
        parts.append(_("Tolerance ±%(tolerance)s") % {"tolerance": _exactly(outcome.tolerance, sensor)})
    if outcome.completed_by:
        completed = _("Completed by %(who)s: %(comment)s") if outcome.comment else _("Completed by %(who)s")
        parts.append(completed % {"who": outcome.completed_by, "comment": outcome.comment})
    return paragraph(*parts)


def _exactly(value: float, sensor: Sensor | None) -> str:
    """Not rounded to the meter's resolution, which could make a failure look like a pass."""
    return f"{with_local_marks(f'{value:g}')} {sensor.unit if sensor else ''}".rstrip()
