"""From the history to messages: a shift's outlook with its reasons, and how a shift turned out."""

import math
from collections.abc import Iterator

import numpy as np

from firedamp.clock import HOUR_MS
from firedamp.schemas.outlooks import MEMORY_MS, Outlook, ShiftOutcome, ShiftPlan, TargetOutlook
from firedamp.schemas.reasons import Code, Quantity, Reason
from firedamp.series.arrays import any_column
from firedamp.site import Sensor, Site
from firedamp.site.periods import Period
from firedamp_forecaster.outlook.history import OBSERVED_SHARE, History, reached_from, warning_limit
from firedamp_forecaster.outlook.model import LEAST_CASES, PlanInput, Prediction, ShiftModel
from firedamp_presentation.sentences import worded
from firedamp_presentation.wording import quantity

_NOTABLE_EFFECT = 0.03  # on the log peak: about a twentieth of the limit


def assess(site: Site, history: History, shift: Period, from_ms: int, made_ms: int, plan: ShiftPlan | None) -> Outlook:
    """The outlook from the slots that end by `from_ms`."""
    length = max(1, round((shift.end_ms - shift.start_ms) / HOUR_MS))
    edges = np.array([_rounds_to_limit_from(site.sensors[name]) for name in site.targets])
    ahead = from_ms < shift.start_ms
    model = ShiftModel(history.hours(site, from_ms - MEMORY_MS, from_ms), int(ahead), length, edges)
    plain = planned = model.predict()
    plan_reasons: list[list[Reason]] = [[] for _ in model.known]
    used: list[PlanInput] = []
    for given, unused, code, params in _plan_inputs(model, plan):
        before = planned
        # Noise in the history must not turn a fall in pressure, or more cutting, into good news.
        if given and (with_it := model.predict(*used, given)).is_plausible:
            planned = with_it
            used.append(given)
        for row, reasons in enumerate(plan_reasons):
            chances = {"chance_before": _rounded(before.chances[row]), "chance": _rounded(planned.chances[row])}
            reasons.append(code(**params, **chances) if given else unused())

    rows = sorted(range(1, len(model.known)), key=lambda row: -planned.chances[row] * model.known[row])
    own_reasons = {row: list(_reasons(site, row, model, plain, length)) for row in rows}
    targets = [_target(site, row, model, planned, own_reasons[row], plan_reasons[row]) for row in rows]
    if known := model.known[0]:
        reasons = own_reasons[rows[0]] + plan_reasons[0]
    else:
        reasons = [reason for row in rows if not model.known[row] for reason in own_reasons[row]]
    return Outlook(
        start_ms=shift.start_ms,
        end_ms=shift.end_ms,
        ahead=ahead,
        made_ms=made_ms,
        probability=_rounded(planned.chances[0]) if known else None,
        probability_without_plan=_rounded(plain.chances[0]) if known and used else None,
        targets=tuple(targets),
        **worded(reasons=reasons[:1] if not model.known.any() else reasons or [Code.OUTLOOK_TARGETS_APART()]),
    )


def outcome(site: Site, history: History, shift: Period) -> ShiftOutcome:
    hours = history.hours(site, shift.start_ms, shift.end_ms)
    reached, observed = any_column(hours.peaks >= 1), hours.observed.mean(axis=1) >= OBSERVED_SHARE
    cutting = hours.cutting[~np.isnan(hours.cutting)]
    before_hpa = history.hours(site, shift.start_ms - HOUR_MS, shift.start_ms).pressure_hpa[0]
    change_hpa = float(hours.pressure_hpa[-1] - before_hpa)
    is_cutting_known = len(cutting) >= OBSERVED_SHARE * len(hours.cutting)
    return ShiftOutcome(
        start_ms=shift.start_ms,
        end_ms=shift.end_ms,
        reached=bool(reached.any()) if reached.any() or observed.all() else None,
        targets={
            name: bool(reached[row]) if reached[row] or observed[row] else None for row, name in enumerate(site.targets)
        },
        cutting_hours=_rounded(cutting.mean() * (shift.end_ms - shift.start_ms) / HOUR_MS)
        if is_cutting_known
        else None,
        pressure_change_hpa=None if math.isnan(change_hpa) else _rounded(change_hpa),
    )


def _rounded(value: float) -> float:
    return round(float(value), 3)


def _rounds_to_limit_from(sensor: Sensor) -> float:
    """As a share of the limit. A meter with steps of 0.1 reads 1.0 from 0.95."""
    limit, step = reached_from(sensor), sensor.resolution
    return (max(math.ceil(limit / step - 1e-6), 1) - 0.5) * step / limit if step else 1.0


def _plan_inputs(
    model: ShiftModel, plan: ShiftPlan | None
) -> Iterator[tuple[PlanInput | None, Code, Code, dict[str, Quantity]]]:
    if plan and (hours := plan.cutting_hours) is not None:
        params = {"hours": Quantity(hours, int(hours != round(hours)), "h")}
        yield model.cutting(hours), Code.OUTLOOK_CUTTING_UNUSED, Code.OUTLOOK_PLANNED_CUTTING, params
    if plan and (change_hpa := plan.pressure_change_hpa) is not None:
        code = Code.OUTLOOK_PRESSURE_FALL if change_hpa < 0 else Code.OUTLOOK_PRESSURE_RISE
        yield (
            model.pressure(change_hpa),
            Code.OUTLOOK_PRESSURE_UNUSED,
            code,
            {"change": Quantity(abs(change_hpa), 1, "hPa")},
        )


def _target(
    site: Site, row: int, model: ShiftModel, prediction: Prediction, reasons: list[Reason], of_plan: list[Reason]
) -> TargetOutlook:
    name = site.targets[row - 1]
    sensor = site.sensors[name]
    if not model.known[row]:
        return TargetOutlook(sensor=name, limit=warning_limit(sensor), **worded(reasons=reasons))
    low, likely, high = (_as_read(share, sensor).value for share in prediction.peaks[row])
    return TargetOutlook(
        sensor=name,
        limit=warning_limit(sensor),
        probability=_rounded(prediction.chances[row]),
        peak=likely,
        peak_low=low,
        peak_high=high,
        **worded(reasons=reasons + of_plan),
    )


def _as_read(share: float, sensor: Sensor) -> Quantity:
    value, step = share * reached_from(sensor), sensor.resolution
    return quantity(round(value / step) * step if step else value, sensor)


def _reasons(site: Site, row: int, model: ShiftModel, prediction: Prediction, length: int) -> Iterator[Reason]:
    name = site.targets[row - 1]
    sensor = site.sensors[name]
    if model.cases[row] < LEAST_CASES:
        have, need = (Quantity(int(hours), 0, "h") for hours in (model.cases[row], LEAST_CASES))
        yield Code.OUTLOOK_TOO_LITTLE_HISTORY(sensor=name, have=have, need=need)
    elif not model.fresh[row]:
        yield Code.OUTLOOK_UNOBSERVED(sensor=name)
    if not model.known[row]:
        return
    usual, last = _as_read(model.usual_peaks[row], sensor), _as_read(model.last_peaks[row], sensor)
    yield Code.OUTLOOK_USUAL_PEAK(sensor=name, value=usual, limit=quantity(warning_limit(sensor), sensor))
    recent = prediction.recent_effect[row]
    if abs(recent) >= _NOTABLE_EFFECT and recent * ((last.value or 0) - (usual.value or 0)) > 0:
        code = Code.OUTLOOK_HIGHER_OF_LATE if recent > 0 else Code.OUTLOOK_LOWER_OF_LATE
        yield code(sensor=name, value=last, span_ms=length * HOUR_MS)
    if abs(rhythm := prediction.rhythm_effect[row]) >= _NOTABLE_EFFECT:
        yield (Code.OUTLOOK_HIGH_TIME if rhythm > 0 else Code.OUTLOOK_LOW_TIME)(sensor=name)
