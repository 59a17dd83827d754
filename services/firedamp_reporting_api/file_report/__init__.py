"""report.html: all that `firedamp analyze` found, on one page that opens offline."""

from firedamp.schemas.frames import Quality
from firedamp_presentation.advisories import doubts_from
from firedamp_presentation.conclusion import Conclusion, draw_conclusion
from firedamp_presentation.explanations import looks_like_gas_test
from firedamp_presentation.finding_words import not_gas_sentence
from firedamp_presentation.findings import Findings
from firedamp_presentation.templating import environment
from firedamp_reporting_api.file_report import across_events, timeline
from firedamp_reporting_api.file_report.forecasts import review_forecasts

# Past these the page would be slow to open. The worst are kept, and the CSV files have every row.
MOST_EVENTS = 1000
MOST_EXCEEDANCES = 1000
OPEN_EVENTS = 3


def render_report(findings: Findings) -> str:
    site = findings.site
    period_ms = findings.end_ms + site.interval_ms - findings.start_ms  # the last reading lasts one interval
    events = sorted(findings.events, key=lambda event: (looks_like_gas_test(event, findings.exceedances), -event.peak))
    register = sorted(findings.exceedances, key=lambda row: (row.severity != "alarm", row.start_ms - row.end_ms))
    return (
        environment(__name__)
        .get_template("report.html")
        .render(
            findings=findings,
            site=site,
            period_ms=period_ms,
            unobserved_ms=_unobserved_ms(findings),
            conclusion=file_conclusion(findings),
            events=sorted(events[:MOST_EVENTS], key=lambda event: event.start_ms),
            opened=events[:OPEN_EVENTS],
            register=sorted(register[:MOST_EXCEEDANCES], key=lambda row: row.start_ms),
            leads_ms=timeline.warning_leads_ms(findings),
            forecasts=findings.forecasts and review_forecasts(findings, findings.forecasts),
            timeline=timeline,
            across_events=across_events,
            flawless=_flawless(findings),
            Quality=Quality,
        )
    )


def file_conclusion(findings: Findings) -> Conclusion:
    conclusion = draw_conclusion(
        findings.site,
        findings.start_ms,
        findings.end_ms,
        findings.events,
        findings.exceedances,
        _unobserved_ms(findings),
        [*findings.incomplete, *doubts_from(findings.advisories)],
        networks=list(findings.networks.values()),
    )
    if findings.not_gas:
        conclusion.sentences.append(not_gas_sentence(len(findings.not_gas)))
    return conclusion


def _unobserved_ms(findings: Findings) -> dict[str, float]:
    return {name: seconds * 1000 for name, seconds in findings.unobserved_s.items()}


def _flawless(findings: Findings) -> list[str]:
    """The sensors that need no row in the table of data quality."""
    return [
        name
        for name, counts in findings.ingest.qualities.items()
        if counts[Quality.GOOD]
        and not any(counts[Quality.UNCERTAIN : Quality.MISSING])
        and not (findings.unobserved_s[name] or findings.site.sensors[name].limits)
    ]
