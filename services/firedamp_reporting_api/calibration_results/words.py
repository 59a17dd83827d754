"""A calibration's result in words."""

from firedamp.site import Sensor
from firedamp_presentation.wording import duration
from firedamp_reporting_api.calibration_results.store import CalibrationResult

RESULT_WORDS = {
    "pending": "Not ended",
    "passed": "Passed",
    "failed": "Failed",
    "not_done": "Not done",
    "not_recorded": "No result on record",
}
FIGURE_WORDS = {
    "zero_found": "Zero as found",
    "zero_left": "Zero as left",
    "span_found": "Span as found",
    "span_left": "Span as left",
    "response_s": "Response time",
}


def describe_result(outcome: CalibrationResult, sensor: Sensor | None) -> str:
    def figure(name: str, value: float) -> str:
        shown = duration(value * 1000) if name == "response_s" else _exactly(value, sensor)
        return f"{FIGURE_WORDS[name]} {shown}{' (entered)' * (name in outcome.entered)}"

    parts = [RESULT_WORDS[outcome.result]]
    parts += [figure(name, value) for name, value in outcome.figures._asdict().items() if value is not None]
    if outcome.tolerance is not None and outcome.result in ("passed", "failed"):
        parts.append(f"Tolerance ±{_exactly(outcome.tolerance, sensor)}")
    if outcome.completed_by:
        parts.append(f"Completed by {outcome.completed_by}{outcome.comment and ': '}{outcome.comment.rstrip('.')}")
    return ". ".join(parts) + "."


def _exactly(value: float, sensor: Sensor | None) -> str:
    """Not rounded to the meter's resolution, which could make a failure look like a pass."""
    return f"{value:g} {sensor.unit if sensor else ''}".rstrip()
