"""The answer: whether this site is better off with our warning than with the pre-alarm."""

import math

from firedamp.schemas.grades import Grade
from firedamp_lab.evaluation.warning.comparison import MethodComparison
from firedamp_lab.evaluation.warning.methods import HELD_PRE_ALARM, PRE_ALARM
from firedamp_lab.evaluation.warning.recording import TRAINED
from firedamp_presentation.conclusion import Conclusion
from firedamp_presentation.wording import counted, duration, listed, percent

_FEW_EVENTS = 30
_SUBJECTS = {TRAINED: "Firedamp", PRE_ALARM: "The pre-alarm", HELD_PRE_ALARM: "Held for a minute, the pre-alarm"}
_TIMELINESS = "timeliness"
_NAMES = (_TIMELINESS, "time in alert", "false warnings")
_BETTER = (1, -1, -1)
# By whether ours is better on some figure, and worse on some.
_HEADLINES: dict[tuple[bool, bool], tuple[Grade, str]] = {
    (True, False): ("green", "Firedamp’s warning beat the pre-alarm on {better}"),
    (False, False): ("green", "No clear difference between Firedamp’s warning and the pre-alarm"),
    (True, True): ("blue", "Firedamp’s warning beat the pre-alarm on {better}, and lost on {worse}"),
    (False, True): ("orange", "The pre-alarm beat Firedamp’s warning on {worse}"),
}


def conclude(standing: MethodComparison) -> Conclusion:
    span = standing.span
    if not span.observed_ms:
        return Conclusion("unknown", "No target has a usable reading in the scored time", ["Nothing could be judged."])
    sentences = [_account(standing, name, subject) for name, subject in _SUBJECTS.items()]
    if not span.bootstrap.has_draws:
        advice = "Give it several days of readings, with production and with events."
        return Conclusion("unknown", f"Too short to judge: {duration(span.observed_ms)} scored", [*sentences, advice])
    if not span.events:
        headline = f"No event in the {duration(span.observed_ms)} scored, so timeliness is unknown"
        return Conclusion("unknown", headline, sentences)

    gains = _gains(standing, TRAINED, PRE_ALARM)
    clear = [name for name, it in zip(_NAMES, standing.gain(TRAINED), strict=True) if it.low > 0 or it.high < 0]
    better = [name for name in clear if gains[name] > 0]
    # Missing more events counts against us even where it could be chance.
    worse = [name for name in _NAMES if gains[name] < 0 and name in (_TIMELINESS, *clear)]
    tone, headline = _HEADLINES[bool(better), bool(worse)]
    if unclear := [name for name in _NAMES if gains[name] and name not in clear]:
        sentences.append(f"The difference in {listed(unclear)} could be chance.")
    if len(span.events) < _FEW_EVENTS:
        sentences.append(f"That is only {counted(len(span.events), 'event')}: read the intervals, not the figures.")
    if winners := [name for name in standing.figures if _dominates(standing, name)]:
        sentences.append(f"As measured, better than Firedamp on some figure and worse on none: {listed(winners)}.")
    return Conclusion(tone, headline.format(better=listed(better), worse=listed(worse)), sentences)


def _account(standing: MethodComparison, name: str, subject: str) -> str:
    timely, (_, in_alert, false_per_day, *_) = standing.timely[name], standing.estimates(name)
    warned = f"warned in time of {timely.sum()} of {counted(len(timely), 'event')}, " if len(timely) else ""
    if math.isnan(in_alert.value):
        return f"{subject} {warned}had no quiet time to be judged on."
    nuisance = f"was on for {percent(in_alert.value)} of quiet time, and gave {false_per_day.value:.1f}"
    return f"{subject} {warned}{nuisance} false warnings a day."


def _gains(standing: MethodComparison, name: str, other: str) -> dict[str, float]:
    """Positive where the first is better."""
    figures = zip(_NAMES, _BETTER, standing.figures[name], standing.figures[other], strict=True)
    return {figure: sign * float(first[0] - second[0]) for figure, sign, first, second in figures}


def _dominates(standing: MethodComparison, name: str) -> bool:
    gains = _gains(standing, name, TRAINED).values()
    return min(gains) >= 0 and max(gains) > 0
