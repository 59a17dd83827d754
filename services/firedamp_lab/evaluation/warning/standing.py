"""The honest protocol: every method over the whole stream, so that a warning pays for the time that it is on."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from firedamp.schemas.base import Flags, Floats
from firedamp_lab.evaluation.tables import METHOD, Column, Estimate, Table
from firedamp_lab.evaluation.warning.methods import PRE_ALARM, Method
from firedamp_lab.evaluation.warning.recording import TRAINED, UNTRAINED
from firedamp_lab.evaluation.warning.scored_span import Figures, Stream

WANTED_TIMELY = 0.9
_CURVE_SHARES_ON = np.geomspace(0.001, 0.9, 30)
_MOST_SAMPLED_SCORES = 200_000
_THRESHOLD = Column("threshold", "Threshold", ".3g")
_IN_ALERT = Column("in_alert", "In alert", ".3f", interval=True)
_FIGURES = (
    Column("timely", "Timely", ".2f", interval=True),
    _IN_ALERT,
    Column("false_per_day", "False warnings a day", ".1f", interval=True),
)
_WITH_PRECURSOR = Column("timely_with_precursor", "Timely, with a precursor (simulated)", ".2f", interval=True)

Row = tuple[Any, ...]  # the method, its threshold and its figures


@dataclass
class Standing:
    """The methods that were fitted to nothing in a stream, each as it is set."""

    stream: Stream
    methods: list[Method]
    timely: dict[str, Flags] = field(default_factory=dict)
    figures: dict[str, Figures] = field(default_factory=dict)

    @classmethod
    def of(cls, stream: Stream, methods: Sequence[Method]) -> "Standing":
        standing = cls(stream, [method for method in methods if method.fitted_until_ms <= stream.start_ms])
        for method in standing.methods:
            scored = stream.figures(method.load().on[stream.frames])
            standing.timely[method.name], standing.figures[method.name] = scored
        return standing

    def estimates(self, name: str) -> list[Estimate]:
        return self.stream.estimates(self.timely[name], self.figures[name])

    def gain(self, name: str) -> list[Estimate]:
        return self.figures[name].less(self.figures[PRE_ALARM])

    def table(self, name: str, title: str) -> Table:
        return Table(name, title, [METHOD, *_columns(self.stream)], [(it, *self.estimates(it)) for it in self.figures])

    def differences(self, name: str) -> Table:
        columns = [METHOD, *(column._replace(spec=f"+z{column.spec}") for column in _FIGURES)]
        rows = [(it, *self.gain(it)) for it in (TRAINED, UNTRAINED) if it in self.figures]
        note = "Both are scored on the same draws. An interval that holds 0 could be chance."
        return Table(name, "Difference from the pre-alarm", columns, rows, note)


class Sweep:
    """One method at other thresholds than its own."""

    def __init__(self, stream: Stream, method: Method, score: Floats) -> None:
        self._stream, self._name = stream, method.name
        sample = score[stream.frames][:: len(stream.times_ms) // _MOST_SAMPLED_SCORES + 1]
        self._sample = sample[np.isfinite(sample)]
        self._on_at: Callable[[float], Flags] = (
            method.replay().at if method.replay else partial(np.greater_equal, score)
        )

    def curve(self) -> list[Row]:
        if not len(self._sample):
            return []
        thresholds = np.quantile(self._sample, 1 - _CURVE_SHARES_ON, method="lower")
        return [self._row(threshold) for threshold in np.unique(thresholds)[::-1].tolist()]

    def timely_enough(self) -> list[Row]:
        """At the highest such threshold, if there is one."""
        stream, thresholds = self._stream, np.unique(self._sample).tolist()

        def too_high(threshold: float) -> bool:
            timely = stream.timely(self._on_at(threshold)[stream.frames])[stream.foreseeable]
            return not len(timely) or bool(timely.mean() < WANTED_TIMELY)

        return [self._row(it) for it in thresholds[: bisect_left(thresholds, True, key=too_high)][-1:]]

    def _row(self, threshold: float) -> Row:
        stream = self._stream
        return self._name, threshold, *stream.estimates(*stream.figures(self._on_at(threshold)[stream.frames]))


def threshold_tables(standing: Standing) -> tuple[Table, Table]:
    stream, curves, matched = standing.stream, [], []
    for method in standing.methods:
        if (score := method.load().score) is not None:
            sweep = Sweep(stream, method, score)
            curves += sweep.curve()
            matched += sweep.timely_enough()
    columns = [METHOD, _THRESHOLD, *_columns(stream)]
    among = " among simulated events with a precursor" if stream.causes else ""
    note = (
        "Each threshold is picked with hindsight, so this compares the methods’ scores and promises nothing. "
        "A score that moves in steps can overshoot. A method that never gets there is left out."
    )
    matched.sort(key=lambda row: row[columns.index(_IN_ALERT)].value)
    return (
        Table("warning-curves", "Curves", columns, curves),
        Table("warning-at-equal-timeliness", f"The cost of {WANTED_TIMELY:.2f} timely{among}", columns, matched, note),
    )


def _columns(stream: Stream) -> list[Column]:
    return [*_FIGURES, _WITH_PRECURSOR] if stream.causes else [*_FIGURES]
