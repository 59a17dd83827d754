"""Compares the methods at their own thresholds over a whole span, so that all their time in alert is counted."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from firedamp.schemas.base import Flags
from firedamp_lab.evaluation.tables import METHOD, Column, Estimate, ResultTable
from firedamp_lab.evaluation.warning.methods import PRE_ALARM, Method
from firedamp_lab.evaluation.warning.recording import TRAINED, UNTRAINED
from firedamp_lab.evaluation.warning.scored_span import BootstrapMetrics, ScoredSpan

IN_ALERT = Column("in_alert", "In alert", ".3f", interval=True)
_FIGURES = (
    Column("timely", "Timely", ".2f", interval=True),
    IN_ALERT,
    Column("false_per_day", "False warnings a day", ".1f", interval=True),
)
_WITH_PRECURSOR = Column("timely_with_precursor", "Timely, with a precursor (simulated)", ".2f", interval=True)


@dataclass
class MethodComparison:
    """Covers only the methods that were not fitted to any data in the span."""

    span: ScoredSpan
    methods: list[Method]
    timely: dict[str, Flags] = field(default_factory=dict)
    figures: dict[str, BootstrapMetrics] = field(default_factory=dict)

    @classmethod
    def of(cls, span: ScoredSpan, methods: Sequence[Method]) -> "MethodComparison":
        standing = cls(span, [method for method in methods if method.fitted_until_ms <= span.start_ms])
        for method in standing.methods:
            scored = span.figures(span.chunks(method.on))
            standing.timely[method.name], standing.figures[method.name] = scored
        return standing

    def estimates(self, name: str) -> list[Estimate]:
        return self.span.estimates(self.timely[name], self.figures[name])

    def gain(self, name: str) -> list[Estimate]:
        return self.figures[name].less(self.figures[PRE_ALARM])

    def table(self, name: str) -> ResultTable:
        rows = [(method, *self.estimates(method)) for method in self.figures]
        return ResultTable(name, "Each method as it is set", [METHOD, *figure_columns(self.span)], rows)

    def differences(self, name: str) -> ResultTable:
        columns = [METHOD, *(column._replace(spec=f"+z{column.spec}") for column in _FIGURES)]
        rows = [(it, *self.gain(it)) for it in (TRAINED, UNTRAINED) if it in self.figures]
        note = "Both are scored on the same draws. An interval that holds 0 could be chance."
        return ResultTable(name, "Difference from the pre-alarm", columns, rows, note)


def figure_columns(span: ScoredSpan) -> list[Column]:
    return [*_FIGURES, _WITH_PRECURSOR] if span.causes else [*_FIGURES]
