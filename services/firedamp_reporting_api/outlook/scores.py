"""Outlooks against what followed, beside simple rules. `evaluate` and the Models page both score this way."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
from markupsafe import Markup

from firedamp.clock import DAY_MS
from firedamp.schemas.base import Floats
from firedamp.schemas.outlooks import Outlook, ShiftOutcome
from firedamp_presentation.charts import Dots, scatter
from firedamp_presentation.language import N_, TranslatedTable, _

Method = Literal["outlook", "hour_ahead", "without_plan", "hindsight_plan", "last_shift", "last_three", "last_week"]
RULES: tuple[Method, ...] = ("last_shift", "last_three", "last_week")
METHOD_TITLES = TranslatedTable[Method](
    {
        "outlook": N_("Firedamp, at the shift’s start"),
        "hour_ahead": N_("Firedamp, an hour before"),
        "without_plan": N_("Firedamp, without the plans that were entered"),
        "hindsight_plan": N_("Firedamp, with a perfect plan of cutting and pressure"),
        "last_shift": N_("The last shift again"),
        "last_three": N_("The share of the last three shifts"),
        "last_week": N_("The share of last week’s shifts"),
    }
)
_Z = 1.645  # for intervals of 90%
_BLOCK_SHIFTS, _LEAST_BLOCKS, _DRAWS = 9, 3, 1000
_BINS = 5

Chances = Mapping[int, float]  # by the start of the shift


class Interval(NamedTuple):
    """A figure with its 90% interval, which too few shifts leave unknown."""

    value: float
    low: float | None
    high: float | None


class MethodScore(NamedTuple):
    method: Method
    shifts: int
    brier: Interval
    difference: Interval | None  # less the outlook's score on the same shifts: above 0, the outlook is better


class ReliabilityBin(NamedTuple):
    shifts: int
    said: float  # the mean chance
    reached: Interval  # the share of these shifts


class OutlookScores(NamedTuple):
    """Both lists are empty until a shift with a known outlook has been observed."""

    methods: list[MethodScore]
    reliability: list[ReliabilityBin]


def chances_of(outlooks: Iterable[Outlook], sensor: str | None = None) -> dict[int, float]:
    """Of the site, or of one target."""
    pairs = (
        (
            it.start_ms,
            next((t.probability for t in it.targets if t.sensor == sensor), None) if sensor else it.probability,
        )
        for it in outlooks
    )
    return {start_ms: chance for start_ms, chance in pairs if chance is not None}


def score_outlooks(
    outlooks: list[Outlook],
    outcomes: Iterable[ShiftOutcome],
    sensor: str | None = None,
    others: Mapping[Method, Chances] | None = None,
) -> OutlookScores:
    """A shift whose outcome is unknown is left out, of the scores and of the rules' past."""
    results = {it.start_ms: it.targets.get(sensor) if sensor else it.reached for it in outcomes}
    reached = {start_ms: float(result) for start_ms, result in sorted(results.items()) if result is not None}
    rules, at_start = _rules(reached), [it for it in outlooks if not it.ahead]
    own = chances_of(at_start, sensor)
    scored = [start_ms for start_ms in rules["last_week"] if start_ms in own]
    unplanned = {it.start_ms: p for it in at_start if not sensor and (p := it.probability_without_plan) is not None}
    compared: dict[Method, Chances] = {
        "outlook": own,
        "hour_ahead": chances_of((it for it in outlooks if it.ahead), sensor),
        "without_plan": unplanned,
        **(others or {}),
        **rules,
    }
    methods = []
    for method, chances in compared.items():
        if shifts := [start_ms for start_ms in scored if start_ms in chances]:
            errors, own_errors = np.array([[it[ms] - reached[ms] for ms in shifts] for it in (chances, own)]) ** 2
            difference = None if method == "outlook" else _mean(errors - own_errors)
            methods.append(MethodScore(method, len(shifts), _mean(errors), difference))
    said, happened = (np.array([it[start_ms] for start_ms in scored]) for it in (own, reached))
    return OutlookScores(methods, list(_reliability(said, happened)))


def _rules(reached: Chances) -> dict[Method, Chances]:
    """For each shift that has an observed one in the week before it."""
    starts_ms, results = np.array(list(reached), np.int64), list(reached.values())
    week_firsts = starts_ms.searchsorted(starts_ms - 7 * DAY_MS).tolist()
    weeks = {start_ms: results[first:at] for at, (start_ms, first) in enumerate(zip(reached, week_firsts, strict=True))}
    return {
        rule: {start_ms: sum(week[-count:]) / len(week[-count:]) for start_ms, week in weeks.items() if week}
        for rule, count in zip(RULES, (1, 3, len(results)), strict=True)
    }


def _mean(values: Floats) -> Interval:
    """Neighbouring shifts are alike, so the bootstrap draws runs of them."""
    if len(values) < _LEAST_BLOCKS * _BLOCK_SHIFTS:
        return Interval(float(values.mean()), None, None)
    runs = np.convolve(
        np.append(values, values[: _BLOCK_SHIFTS - 1]), np.full(_BLOCK_SHIFTS, 1 / _BLOCK_SHIFTS), "valid"
    )
    drawn = np.random.default_rng(0).choice(runs, (_DRAWS, len(values) // _BLOCK_SHIFTS)).mean(axis=1)
    return Interval(float(values.mean()), *np.quantile(drawn, [0.05, 0.95]).tolist())


def _reliability(said: Floats, happened: Floats) -> Iterator[ReliabilityBin]:
    """With Wilson's intervals."""
    bins = np.minimum(said * _BINS, _BINS - 1).astype(int)
    for number in np.unique(bins):
        within = bins == number
        count, share = int(within.sum()), float(happened[within].mean())
        middle, reach = share + _Z**2 / (2 * count), _Z * (share * (1 - share) / count + (_Z / (2 * count)) ** 2) ** 0.5
        low, high = (min(max((middle + sign * reach) / (1 + _Z**2 / count), 0), 1) for sign in (-1, 1))
        yield ReliabilityBin(count, float(said[within].mean()), Interval(share, low, high))


def reliability_chart(bins: list[ReliabilityBin]) -> Markup:
    said, reached = [100 * it.said for it in bins], [it.reached for it in bins]
    bounds = [[100 * (it.low or 0), 100 * (it.high or 0)] for it in reached]
    series = [
        Dots(_("Perfect"), [0, 100], [0, 100], "muted", joined=True),
        *(Dots(_("Interval"), [x, x], ys, "second", joined=True) for x, ys in zip(said, bounds, strict=True)),
        Dots("Firedamp", said, [100 * it.value for it in reached]),
    ]
    return scatter(
        _("Shifts that reached the limit, in per cent"), series, _("The outlook’s chance, in per cent"), height=220
    )
