"""How close a warning's likely time to the limit came to the time that the gas took."""

from collections.abc import Iterator

import numpy as np

from firedamp.series.limits import LimitTable
from firedamp_lab.evaluation.bootstrap import estimate
from firedamp_lab.evaluation.tables import METHOD, Column, ResultTable
from firedamp_lab.evaluation.warning.recording import TRAINED, Recording
from firedamp_lab.evaluation.warning.scored_span import ScoredSpan
from firedamp_risk_scorer.warning.hazard import HORIZON_MS, straight_line_s

STRAIGHT_LINE, CONSTANT = "Straight line", "Always 150 s"
_HORIZON_S = HORIZON_MS / 1000


def time_to_limit_table(recording: Recording, span: ScoredSpan) -> ResultTable:
    at_ms, taken_s, ours_s, straight_s = np.array(list(_trials(recording, span))).reshape(-1, 4).T
    times_ms, bootstrap = at_ms.astype(np.int64), span.bootstrap
    rows = [
        (
            name,
            len(times_ms),
            estimate(bootstrap.means(times_ms, abs(said_s - taken_s))),
            estimate(bootstrap.means(times_ms, abs(said_s - taken_s) - abs(ours_s - taken_s))),
            estimate(bootstrap.means(times_ms, said_s - taken_s)),
            bootstrap.share(times_ms, taken_s < said_s),
        )
        for name, said_s in {TRAINED: ours_s, STRAIGHT_LINE: straight_s, CONSTANT: _HORIZON_S / 2}.items()
        if len(times_ms)
    ]
    columns = [
        METHOD,
        Column("warnings", "Warnings", ",d"),
        Column("mean_error_s", "Mean error (s)", ".0f", interval=True),
        Column("error_over_firedamp_s", "Less Firedamp’s (s)", "+z.0f", interval=True),
        Column("bias_s", "Said less taken (s)", "+z.0f", interval=True),
        Column("came_sooner", "Came sooner than said", ".2f", interval=True),
    ]
    note = (
        "Of Firedamp’s warnings whose target reached its limit within five minutes. "
        "The straight line goes on with the rise of the last two minutes, and says at most five minutes."
    )
    return ResultTable("warning-time-to-limit", "Time to the limit", columns, rows, note)


def _trials(recording: Recording, span: ScoredSpan) -> Iterator[tuple[int, float, float, float]]:
    """When each warning came on, the time that the gas then took, and what we and the straight line said."""
    site, series = span.site, recording.series
    limits, ahead = LimitTable.of_targets(site).warning[:, 0], HORIZON_MS // site.interval_ms + 1
    warnings = [it for it in recording.times_to_limit if it.at_ms >= span.start_ms]
    times_ms = np.array([it.at_ms for it in warnings], np.int64)
    frames, steps = series.count_before("times_ms", times_ms), series.count_before("steps_ms", times_ms + 1) - 1
    for (at_ms, target, said_s), frame, step in zip(warnings, frames, steps, strict=True):
        reached = series.read("at_limit", frame, frame + ahead)[:, target]
        taken_ms = series.read("times_ms", frame, frame + ahead)[reached] - at_ms
        if len(taken_ms) and 0 < taken_ms[0] <= HORIZON_MS:
            straight_s = straight_line_s(series.item("precursors", step)[target], limits[target])
            yield at_ms, taken_ms[0] / 1000, said_s, min(straight_s, _HORIZON_S)
