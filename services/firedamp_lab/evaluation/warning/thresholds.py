"""Each method at other thresholds than its own: its curve, and what it costs to make it timely enough."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np

from firedamp.schemas.base import Flags
from firedamp_lab.evaluation.tables import METHOD, Column, ResultTable
from firedamp_lab.evaluation.warning.comparison import IN_ALERT, MethodComparison, figure_columns
from firedamp_lab.evaluation.warning.disk_series import Source
from firedamp_lab.evaluation.warning.methods import Method
from firedamp_lab.evaluation.warning.scored_span import ScoredSpan

WANTED_TIMELY = 0.9
_CURVE_SHARES_ON = np.geomspace(0.001, 0.9, 30)
_SWEPT = "swept score"
_THRESHOLD = Column("threshold", "Threshold", ".3g")

Row = tuple[Any, ...]  # the method, its threshold and its figures


class Sweep:
    def __init__(self, span: ScoredSpan, method: Method, score: Source) -> None:
        self._span, self._name, self._rule = span, method.name, method.rule
        span.series.write(_SWEPT, span.chunks(score))  # some scores take long to work out, and each is read often
        sample = span.sample(span.series.chunks(_SWEPT))
        self._sample = sample[np.isfinite(sample)]

    def curve(self) -> list[Row]:
        if not len(self._sample):
            return []
        thresholds = np.quantile(self._sample, 1 - _CURVE_SHARES_ON, method="lower")
        return [self._row(threshold) for threshold in np.unique(thresholds)[::-1].tolist()]

    def timely_enough(self) -> list[Row]:
        """At the highest threshold that gives WANTED_TIMELY, if any does."""
        span, thresholds = self._span, np.unique(self._sample).tolist()

        def too_high(threshold: float) -> bool:
            timely = span.timely(self._on_at(threshold))[span.foreseeable]
            return not len(timely) or bool(timely.mean() < WANTED_TIMELY)

        low_enough = bisect_left(thresholds, True, key=too_high)
        return [self._row(thresholds[low_enough - 1])] if low_enough else []

    def _on_at(self, threshold: float) -> Iterator[Flags]:
        if self._rule:
            return self._rule.at(threshold, self._span.frames.start)
        return (scores >= threshold for scores in self._span.series.chunks(_SWEPT))

    def _row(self, threshold: float) -> Row:
        span = self._span
        return self._name, threshold, *span.estimates(*span.figures(self._on_at(threshold)))


def threshold_tables(standing: MethodComparison) -> tuple[ResultTable, ResultTable]:
    span, curves, matched = standing.span, [], []
    for method in standing.methods:
        if method.score:
            sweep = Sweep(span, method, method.score)
            curves += sweep.curve()
            matched += sweep.timely_enough()
    columns = [METHOD, _THRESHOLD, *figure_columns(span)]
    among = " among simulated events with a precursor" if span.causes else ""
    note = (
        "Each threshold is picked with hindsight, so this compares the methods’ scores and promises nothing. "
        "A score that moves in steps can overshoot. A method that never gets there is left out."
    )
    matched.sort(key=lambda row: row[columns.index(IN_ALERT)].value)
    return (
        ResultTable("warning-curves", "Curves", columns, curves),
        ResultTable(
            "warning-at-equal-timeliness", f"The cost of {WANTED_TIMELY:.2f} timely{among}", columns, matched, note
        ),
    )
