"""The paper's own protocol, which looks only at the ten minutes before each event: its Tables 3 to 7 and 10."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

import numpy as np
from scipy.stats import binomtest

from firedamp.schemas.base import Flags, Floats
from firedamp_lab.evaluation.paper.networks import AS_PRINTED, SETTING
from firedamp_lab.evaluation.tables import METHOD, Column, ResultTable
from firedamp_lab.evaluation.warning.disk_series import Source
from firedamp_lab.evaluation.warning.methods import Method, at_least, paper_methods, sustained_source
from firedamp_lab.evaluation.warning.recording import PAPER, Recording
from firedamp_lab.evaluation.warning.scored_span import ScoredSpan
from firedamp_risk_scorer.warning.metrics import LEAD_MS

ANY = "Any target"
_LEAD_S = LEAD_MS / 1000
# L, τ and δ1. The trigger does not depend on δ2.
_TRIGGERS = {
    AS_PRINTED: (12, 0.5, 0.3),
    "L = 6, τ = 0.40": (6, 0.4, 0.3),
    "L = 24, τ = 0.70": (24, 0.7, 0.3),
    "δ₁ = 0.20": (12, 0.5, 0.2),
    "δ₁ = 0.40": (12, 0.5, 0.4),
}
_TARGET = Column("target", "Target")
_RATES = (
    Column("in_alert", "In alert", ".3f"),
    Column("raw_rate", "Raw rate", ".3f"),
    Column("effective_rate", "Effective rate", ".3f"),
    Column("mean_lead_s", "Mean lead (s)", ".1f"),
    Column("median_lead_s", "Median lead (s)", ".0f"),
)


class Windows:
    """Of the events after the baseline span."""

    def __init__(self, recording: Recording, span: ScoredSpan) -> None:
        self.span = span
        self._opens_ms = np.array([it.start_ms for it in span.events]) - recording.paper.network.before_s * 1000
        crossings = [recording.crossings_ms[it.event_id] | {ANY: it.start_ms} for it in span.events]
        targets = (ANY, *span.site.targets) if len(span.site.targets) > 1 else (ANY,)
        self.crossings_ms = {target: np.array([it.get(target, np.nan) for it in crossings]) for target in targets}

    def leads_s(self, on: Source) -> dict[str, Floats]:
        """From each window's first trigger to each target's first crossing. NaN if the target did not cross."""
        span, first_ms = self.span, np.full(len(self._opens_ms), np.inf)
        for times_ms, flags in zip(span.chunks(span.times_ms), span.chunks(on), strict=True):
            on_ms = np.append(times_ms[flags], np.inf)
            first_ms = np.minimum(first_ms, on_ms[on_ms.searchsorted(self._opens_ms)])
        return {target: (crossing_ms - first_ms) / 1000 for target, crossing_ms in self.crossings_ms.items()}

    def rates(self, name: str, on: Source) -> Iterator[tuple[str | float | None, ...]]:
        in_alert = float(self.span.figures(self.span.chunks(on))[1].in_alert[0])
        for target, leads_s in self.leads_s(on).items():
            effective_s = leads_s[leads_s >= _LEAD_S].tolist()
            typical_s = (fmean(effective_s), median(effective_s)) if effective_s else (None, None)
            yield target, name, in_alert, float(np.mean(leads_s >= 0)), len(effective_s) / len(leads_s), *typical_s


def trigger_tables(recording: Recording, span: ScoredSpan, methods: Sequence[Method]) -> list[ResultTable]:
    """`span` starts where the baseline span ends, and has events."""
    windows = Windows(recording, span)
    papers_first = {method.name: method for method in [*paper_methods(recording), *methods]}
    flags = {name: method.on for name, method in papers_first.items()}
    risk = recording.series.source(f"{PAPER}.risk")
    varied = {
        name: at_least(level, sustained_source(risk, frames, share))
        for name, (frames, share, level) in _TRIGGERS.items()
    }
    note = (
        "Rates are shares of all events, as in the paper, so a target that seldom reaches its limit has low ones. "
        "A method that is always on scores 1: read them beside the time in alert."
    )
    return [
        _events(recording),
        ResultTable(
            "paper-table-4", "Table 4. Warning rates", [_TARGET, METHOD, *_RATES], _rates(windows, flags), note
        ),
        _by_target(windows, flags[PAPER]),
        _occupancy(recording, span, flags[PAPER]),
        _mcnemar(windows, flags),
        ResultTable(
            "paper-table-10", "Table 10. Other trigger settings", [_TARGET, SETTING, *_RATES], _rates(windows, varied)
        ),
    ]


def mcnemar(first: Flags, second: Flags) -> tuple[int, int, float]:
    """The events that only the first and only the second got, and the exact two-sided p-value."""
    only_first, only_second = int((first & ~second).sum()), int((second & ~first).sum())
    differing = only_first + only_second
    return only_first, only_second, float(binomtest(only_first, differing).pvalue) if differing else 1.0


def _rates(windows: Windows, flags: dict[str, Source]) -> list[tuple[str | float | None, ...]]:
    by_method = [windows.rates(name, on) for name, on in flags.items()]
    return [row for by_target in zip(*by_method, strict=True) for row in by_target]


def _events(recording: Recording) -> ResultTable:
    rows = []
    for severity in ("warning", "alarm"):
        events = [it for it in recording.events if it.severity == severity]
        lasted_s = [(it.end_ms - it.start_ms) / 1000 + recording.site.interval_s for it in events]
        figures = (figure(lasted_s) if events else None for figure in (fmean, median, min, max))
        rows.append((severity, len(events), *figures))
    durations = (Column(f"{key}_s", f"{key} (s)", ",.0f") for key in ("mean", "median", "shortest", "longest"))
    columns = [Column("severity", "Worst limit"), Column("events", "Events", ",d"), *durations]
    return ResultTable(
        "paper-table-3", "Table 3. Events", columns, rows, "In the whole file, the baseline span included."
    )


def _by_target(windows: Windows, on: Source) -> ResultTable:
    rows = []
    for target, leads_s in windows.leads_s(on).items():
        crossed, effective = int(np.isfinite(windows.crossings_ms[target]).sum()), int((leads_s >= _LEAD_S).sum())
        rows.append((target, crossed, int((leads_s >= 0).sum()), effective, effective / crossed if crossed else None))
    columns = [
        _TARGET,
        Column("events", "Events in which it reached its limit", ",d"),
        Column("raw", "Raw warnings", ",d"),
        Column("effective", "Effective warnings", ",d"),
        Column("effective_rate", "Effective rate among them", ".3f"),
    ]
    return ResultTable("paper-table-5", "Table 5. The paper preset by target", columns, rows)


def _occupancy(recording: Recording, span: ScoredSpan, trigger: Source) -> ResultTable:
    severity = recording.series.source("severity")
    states: dict[str, Source] = {
        "Gas at a warning limit only": lambda start, end: severity(start, end) == 1,
        "Gas at an alarm limit": at_least(2, severity),
        "Gas at either": recording.over_limit,
        "Trigger on": trigger,
    }
    rows = []
    for state, on in states.items():
        count, on_ms = np.sum([(len(it), np.diff(it).sum()) for it in span.runs(span.chunks(on))], axis=0).tolist()
        rows.append((state, on_ms / max(span.observed_ms, 1), on_ms / count / 1000 if count else None))
    columns = [
        Column("state", "State"),
        Column("share", "Share of the time", ".4f"),
        Column("mean_s", "Mean run (s)", ",.1f"),
    ]
    note = "The paper’s 2.36% seems to be the time that gas was past a limit. The last row is its trigger."
    return ResultTable("paper-table-6", "Table 6. Occupancy", columns, rows, note)


def _mcnemar(windows: Windows, flags: dict[str, Source]) -> ResultTable:
    effective = {name: windows.leads_s(on)[ANY] >= _LEAD_S for name, on in flags.items()}
    rows = [(name, *mcnemar(effective[PAPER], theirs)) for name, theirs in effective.items() if name != PAPER]
    columns = [
        Column("method", "The paper preset against"),
        Column("only_paper", "Only the preset warned", ",d"),
        Column("only_other", "Only the other warned", ",d"),
        Column("p_value", "p-value", ".3g"),
    ]
    return ResultTable(
        "paper-table-7", "Table 7. McNemar’s tests", columns, rows, "On effective warnings for any target."
    )
