"""Where our warning went wrong: the events that it missed, and its false warnings."""

import numpy as np

from firedamp.schemas.base import Ints
from firedamp_lab.evaluation.tables import Column, ResultTable
from firedamp_lab.evaluation.warning.comparison import MethodComparison
from firedamp_lab.evaluation.warning.disk_series import Source, chunk_bounds
from firedamp_lab.evaluation.warning.methods import PRE_ALARM
from firedamp_lab.evaluation.warning.recording import TRAINED
from firedamp_lab.evaluation.warning.scored_span import ScoredSpan
from firedamp_presentation.wording import local
from firedamp_risk_scorer.warning.metrics import false_runs

_START = Column("start", "Start")


def missed_events(standing: MethodComparison, runs: Ints) -> ResultTable:
    span, rows = standing.span, []
    seen = span.timely(span.chunks(span.observed))
    for index in np.flatnonzero(~standing.timely[TRAINED]):
        event = span.events[index]
        leading = runs[(runs[:, 0] < event.start_ms) & (runs[:, 1] >= event.start_ms), 0]
        rows.append(
            (
                local(event.start_ms, span.site.timezone),
                ", ".join(event.sensors),
                event.severity,
                event.peak,
                float(np.sum(event.start_ms - leading)) / 1000,
                bool(standing.timely[PRE_ALARM][index]),
                bool(seen[index]),
                *(span.causes[index] if span.causes else ()),
            )
        )
    columns = [
        _START,
        Column("sensors", "Targets"),
        Column("severity", "Worst limit"),
        Column("peak", "Peak", ".4g"),
        Column("lead_s", "Warned ahead (s)", ".0f"),
        Column("pre_alarm_timely", "Pre-alarm timely"),
        Column("observed", "Minute before observed"),
        *([Column("cause", "Simulated cause"), Column("has_precursor", "Has a precursor")] if span.causes else []),
    ]
    note = "The warning was not on throughout the minute before. The limit alarm does not depend on it."
    return ResultTable("missed-events", "Missed events", columns, rows, note)


def false_warnings(span: ScoredSpan, runs: Ints, probability: Source) -> ResultTable:
    runs = runs[false_runs(runs, span.event_spans)]
    runs = runs[np.argsort(runs[:, 0] - runs[:, 1], kind="stable")]
    frames = span.series.count_before("times_ms", runs.ravel()).reshape(-1, 2)
    starts_ms = np.append(span.event_spans[:, 0], np.nan)
    rows = [
        (
            local(start_ms, span.site.timezone),
            (end_ms - start_ms) / 60_000,
            float(np.fmax.reduce([np.fmax.reduce(probability(*it)) for it in chunk_bounds(first, end)])),
            float(starts_ms[starts_ms.searchsorted(end_ms)] - end_ms) / 60_000,
        )
        for (start_ms, end_ms), (first, end) in zip(runs.tolist(), frames.tolist(), strict=True)
    ]
    columns = [
        _START,
        Column("minutes", "Lasted (min)", ",.1f"),
        Column("highest_probability", "Highest probability", ".2f"),
        Column("minutes_to_next_event", "Then until the next event (min)", ",.0f"),
    ]
    return ResultTable(
        "false-warnings", "Longest false warnings", columns, rows, "They neither reach nor overlap an event."
    )
