"""A period's figures for the whole site, in sections. What nobody could have seen is unknown, never zero."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from firedamp.clock import MINUTE_MS
from firedamp.findings import FINDING_CAUSES, SETTLED
from firedamp.schemas.causes import CAUSE_KINDS
from firedamp.series.causes.roles import Role, sensors_by_role
from firedamp.site import Site
from firedamp.site.rules import Rule
from firedamp_presentation.causes import cause_title
from firedamp_presentation.finding_words import finding_cause_title
from firedamp_presentation.language import _
from firedamp_presentation.wording import UNKNOWN, decimal, described, integer, listed, percent, reading
from firedamp_reporting_api.findings.agreement import agreement_of
from firedamp_reporting_api.period_report.figures import Figure, count_figure, load_figures, time_figure
from firedamp_reporting_api.review.meters import MeterFigures, MeterTable
from firedamp_reporting_api.review.records import CalibrationTally, Records
from firedamp_reporting_api.review.spans import as_arrays, covered_ms

_MOST_NAMES = 40
_ROLE_OF_CAUSE: dict[str, Role] = {
    "air_loss": "air",
    "drainage_loss": "drainage",
    "pressure_fall": "pressure",
    "cutting": "cutting",
}


def site_figures(records: Records, meters: MeterTable) -> dict[str, list[Figure]]:
    whole = meters.over()
    watched = any(whole[name].exceedances is not None for name in records.site.targets)
    not_running = time_figure("not_running", _("Not known, since Firedamp was not yet running"), records.not_running_ms)
    return {
        "summary": [*_summary(records, meters, whole, watched or bool(records.events))],
        "gas": [*_make_and_capture(records, meters, whole)],
        "causes": [*_causes(records)] if watched or records.events else [],
        "findings": [*_findings(records)] if records.takes_findings else [],
        "calibrations": [not_running, *_calibrations(records.site, records.calibrations)]
        if records.calibrations
        else [],
        "rules": [*_rules(records)],
        "alarm_load": [not_running, *load_figures(records.alarm_load)] if records.alarm_load else [],
    }


def minutes_text(minutes: float | None) -> str:
    """A few seconds are not rounded to nothing."""
    if minutes is None:
        return UNKNOWN
    if 0 < minutes < 0.1:
        return f"< {decimal(0.1, 1)}"
    return integer(minutes) if minutes >= 100 or minutes == round(minutes) else decimal(minutes, 1)


def cutting_text(lost_min: float | None, unobserved_min: float | None) -> str:
    return f"≥ {minutes_text(lost_min)}" if lost_min and unobserved_min else minutes_text(lost_min)


def _summary(
    records: Records, meters: MeterTable, whole: Mapping[str, MeterFigures], watched: bool
) -> Iterator[Figure]:
    events = records.events
    yield time_figure("length", _("Length of the period"), records.until_ms - records.period.start_ms)
    unobserved_min = [it.unobserved_min or 0 for name, it in whole.items() if records.site.sensors[name].limits]
    unobserved_ms = max(unobserved_min) * MINUTE_MS if unobserved_min else None
    yield time_figure("unobserved", _("Not observed, at the least observed meter with limits"), unobserved_ms)
    yield count_figure("events", _("Events"), len(events) if watched else None)
    alarms = sum(event.severity == "alarm" for event in events)
    yield count_figure("alarm_events", _("Events at the alarm limit"), alarms if watched else None)
    counts = [it.exceedances for it in whole.values() if it.exceedances is not None]
    yield count_figure("exceedances", _("Exceedances, at all meters"), sum(counts) if counts else None)
    lost_min, unseen_min = meters.cutting_of_site() if counts else (None, None)
    yield Figure("cutting_lost_min", _("Cutting minutes lost"), lost_min, cutting_text(lost_min, unseen_min))


def _make_and_capture(records: Records, meters: MeterTable, whole: Mapping[str, MeterFigures]) -> Iterator[Figure]:
    site = records.site
    ever_derived = {name: it for version, *_span in records.versions for name, it in version.derived.items()}
    for name, derived in ever_derived.items():
        found, sensor, named = whole[name], site.sensors[name], {"sensor": described(name, site)}
        if derived.kind == "methane_make":
            mean, most = found.mean, found.maximum
            yield Figure(f"mean_make/{name}", _("%(sensor)s: mean methane make") % named, mean, reading(mean, sensor))
            yield Figure(f"highest_make/{name}", _("%(sensor)s: highest make") % named, most, reading(most, sensor))
            volume = None if mean is None else mean * meters.observed_min(name)
            text = UNKNOWN if volume is None else f"{integer(volume)} m³"
            yield Figure(f"methane_m3/{name}", _("%(sensor)s: methane in the observed time") % named, volume, text)
        elif derived.kind == "drainage_capture":
            for key, words, value in (
                ("mean_capture", _("%(sensor)s: mean drainage capture"), found.mean),
                ("lowest_capture", _("%(sensor)s: lowest capture"), found.minimum),
            ):
                share = value / 100 if value and derived.in_percent else value
                yield Figure(f"{key}/{name}", words % named, share, percent(share))
        else:
            continue
        unobserved_ms = (found.unobserved_min or 0) * MINUTE_MS
        yield _of(name, time_figure("unobserved", _("%(sensor)s: not observed") % named, unobserved_ms))


def _causes(records: Records) -> Iterator[Figure]:
    main = Counter(network.causes[0].kind for network in records.networks if network.causes)
    for kind in dict.fromkeys([*CAUSE_KINDS, *main]):
        could_show = any(_can_show(site, kind) for site, *_span in records.versions)
        yield count_figure(kind, cause_title(kind), main[kind] if main[kind] or could_show else None)
    yield count_figure("not_analysed", _("Not analysed"), len(records.events) - main.total())


def _can_show(site: Site, cause: str) -> bool:
    """Whether the site has a sensor from which Firedamp could find this cause."""
    if cause == "gas_upstream":
        meters = set(sensors_by_role(site, "gas"))
        return any(meters.intersection(site.upstream_of(target)) for target in site.targets)
    return cause not in _ROLE_OF_CAUSE or bool(sensors_by_role(site, _ROLE_OF_CAUSE[cause]))


def _findings(records: Records) -> Iterator[Figure]:
    settled = [finding for finding in records.findings.values() if finding.status in SETTLED]
    closed = {finding.exceedance_id for finding in settled}
    waiting = sum(not (row.calibration or row.exceedance_id in closed) for row in records.register)
    yield count_figure("open", _("Exceedances that wait for a finding"), waiting)
    yield count_figure("signed", _("Findings signed"), len(settled))
    causes = Counter(finding.cause for finding in settled)
    for cause in FINDING_CAUSES:
        yield _of(cause, count_figure("cause", finding_cause_title(cause), causes[cause]))
    agreement = agreement_of(settled)
    share = agreement.agreed / agreement.compared if agreement.compared else None
    counts = {"agreed": integer(agreement.agreed), "compared": integer(agreement.compared), "share": percent(share)}
    text = UNKNOWN if share is None else _("%(agreed)s of %(compared)s (%(share)s)") % counts
    yield Figure("agreed_share", _("People agreed with Firedamp’s cause"), share, text)


def _calibrations(site: Site, tally: CalibrationTally) -> Iterator[Figure]:
    def meters(key: str, name: str, tags: Sequence[str], otherwise: str) -> Figure:
        return Figure(key, name, len(tags), listed([described(tag, site) for tag in tags], _MOST_NAMES) or otherwise)

    results = Counter(tally.results)
    yield count_figure("passed", _("Calibrations passed"), results.pop("passed", 0))
    yield count_figure("failed", _("Calibrations failed"), results.pop("failed", 0))
    yield count_figure("without_result", _("Not done, or without a result"), results.total())
    # A meter with nothing on record may be overdue too, so "none" would say too much.
    otherwise = _("none known") if tally.unrecorded else _("none")
    yield meters("overdue", _("Meters overdue at any time"), tally.overdue, otherwise)
    yield meters("still_overdue", _("Meters overdue at the end"), tally.still_overdue, otherwise)
    yield meters("unrecorded", _("Meters with no passed calibration on record"), tally.unrecorded, _("none"))


def _rules(records: Records) -> Iterator[Figure]:
    edges_ms = np.array([records.period.start_ms, records.until_ms])
    for name in dict.fromkeys(rule.name for site, *_span in records.versions for rule in site.rules):
        blind_ms = covered_ms(*as_arrays(_unchecked(records, name)), edges_ms)[0]
        own = [it for it in records.advisories if it.kind == "rule" and it.name == name and not it.blind_only]
        fired = [it for it in own if not _followed_test_gas(records, name, it.start_ms)]
        known = bool(fired) or blind_ms < records.until_ms - records.period.start_ms
        spans = ((it.start_ms, records.until_ms if it.ongoing else it.at_ms) for it in fired)
        stood_ms = covered_ms(*as_arrays(spans), edges_ms)[0] if known else None
        named = {"rule": name}
        yield _of(name, count_figure("fired", _("%(rule)s: times fired") % named, len(fired) if known else None))
        yield _of(name, time_figure("stood", _("%(rule)s: stood for") % named, stood_ms))
        yield _of(name, time_figure("unchecked", _("%(rule)s: not checked for") % named, blind_ms))


def _rule(rules: Iterable[Rule], name: str) -> Rule | None:
    return next((rule for rule in rules if rule.name == name), None)


def _unchecked(records: Records, name: str) -> Iterator[tuple[int, int]]:
    """While the rule was not in the site file, or one of its sensors was not observed."""
    for site, start_ms, end_ms in records.versions:
        if (rule := _rule(site.rules, name)) is None:
            yield start_ms, end_ms
            continue
        for gap in records.unobserved:
            if gap.sensor in rule.sensors and gap.start_ms < end_ms and gap.end_ms > start_ms:
                yield max(gap.start_ms, start_ms), min(gap.end_ms, end_ms)


def _followed_test_gas(records: Records, name: str, fired_ms: int) -> bool:
    rule = _rule(records.site_at(fired_ms).rules, name)
    sensors = rule.sensors if rule else ()
    return any(it.sensor in sensors and it.start_ms <= fired_ms <= it.end_ms for it in records.excluded)


def _of(subject: str, figure: Figure) -> Figure:
    return figure._replace(key=f"{figure.key}/{subject}")
