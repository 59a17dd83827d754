"""How well scores rank the minutes ahead, and whether our probability means what it says."""

from collections.abc import Sequence

import numpy as np

from firedamp.schemas.base import Flags, Floats, Ints
from firedamp_lab.evaluation.bootstrap import Bootstrap, estimate, quotient
from firedamp_lab.evaluation.tables import METHOD, Column, Estimate, ResultTable
from firedamp_lab.evaluation.warning.disk_series import Source
from firedamp_lab.evaluation.warning.methods import Method
from firedamp_lab.evaluation.warning.recording import TRAINED, UNTRAINED
from firedamp_lab.evaluation.warning.scored_span import ScoredSpan
from firedamp_risk_scorer.warning.hazard import HORIZON_MS

_CONTEST_MS = 180_000, 360_000
_PROBABILITY_EDGES = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1])


def auc_table(span: ScoredSpan, over_limit: Source, methods: Sequence[Method]) -> ResultTable:
    known, reached = outcomes(span, over_limit, *_CONTEST_MS)
    below, times_ms, rows = ~span.sample(span.chunks(over_limit))[known], span.sample_ms[known], []
    for method in methods:
        if method.score:
            scores = np.nan_to_num(span.sample(span.chunks(method.score))[known], nan=-np.inf, neginf=-np.inf)
            from_any = auc(span.bootstrap, times_ms, scores, reached)
            from_below = auc(span.bootstrap, times_ms[below], scores[below], reached[below])
            rows.append((method.name, from_any, from_below))
    columns = [
        METHOD,
        Column("auc", "From any moment", ".3f", interval=True),
        Column("auc_below_limit", "From under the limit", ".3f", interval=True),
    ]
    note = (
        "Whether a target is at its limit at some time three to six minutes ahead, the task of the IJCRS 2015 contest. "
        "0.5 is a guess. Gas that is at its limit tends to stay there, so the second figure is the harder one."
    )
    return ResultTable("warning-auc", "Area under the ROC curve", columns, rows if reached.any() else [], note)


def reliability_table(span: ScoredSpan, over_limit: Source, methods: Sequence[Method]) -> ResultTable:
    known, reached = outcomes(span, over_limit, 1, HORIZON_MS)
    is_over, times_ms, rows = span.sample(span.chunks(over_limit))[known], span.sample_ms[known], []
    for method in methods:
        if method.name not in (TRAINED, UNTRAINED) or not method.score:
            continue
        chances = np.where(is_over, np.nan, span.sample(span.chunks(method.score))[known])
        bins = np.where(np.isnan(chances), -1, _PROBABILITY_EDGES[1:-1].searchsorted(chances, "right"))
        for index in np.unique(bins[bins >= 0]):
            inside = bins == index
            label = "{:g} to {:g}".format(*_PROBABILITY_EDGES[index : index + 2])
            happened = span.bootstrap.share(times_ms[inside], reached[inside])
            rows.append((method.name, label, int(inside.sum()), float(chances[inside].mean()), happened))
    columns = [
        METHOD,
        Column("probability", "Probability"),
        Column("moments", "Moments", ",d"),
        Column("said", "Said on average", ".3f"),
        Column("happened", "Happened", ".3f", interval=True),
    ]
    note = "The chance of reaching a limit within five minutes, from under it. The last two columns should agree."
    return ResultTable("warning-reliability", "Reliability of the probability", columns, rows, note)


def outcomes(span: ScoredSpan, over_limit: Source, from_ms: int, to_ms: int) -> tuple[Flags, Flags]:
    """The sampled frames for which all that time ahead was observed, ends included, and whether it reached a limit."""
    interval_ms = span.site.interval_ms
    nearest = -(-from_ms // interval_ms)
    furthest = max(to_ms // interval_ms, nearest)
    first_ms, last_ms = (span.sample_ms + steps * interval_ms for steps in (nearest, furthest))

    def count(source: Source) -> Ints:
        counts = np.zeros(len(first_ms), np.int64)
        for times_ms, flags in zip(span.chunks(span.times_ms), span.chunks(source), strict=True):
            flagged_ms = times_ms[flags]
            counts += flagged_ms.searchsorted(last_ms, "right") - flagged_ms.searchsorted(first_ms)
        return counts

    known = count(span.observed) > furthest - nearest
    return known, count(over_limit)[known] > 0


def auc(bootstrap: Bootstrap, times_ms: Ints, scores: Floats, reached: Flags) -> Estimate:
    """Pairs are counted once for each two blocks, so a draw is a weighted sum and needs no new ranking."""
    blocks, count, weights = bootstrap.block_of(times_ms), bootstrap.count, bootstrap.weights
    wins, hits = np.zeros((count, count)), scores[reached]
    for block in range(count):
        misses = np.sort(scores[~reached & (blocks == block)])
        beaten = (misses.searchsorted(hits) + misses.searchsorted(hits, "right")) / 2
        wins[:, block] = np.bincount(blocks[reached], beaten, count)
    hit_count, miss_count = (weights @ bootstrap.count_by_block(times_ms[it]) for it in (reached, ~reached))
    return estimate(quotient((weights @ wins * weights).sum(axis=1), hit_count * miss_count))
