"""report.html: all that `firedamp analyze` found, on one page that opens offline."""

from firedamp.schemas.frames import Quality
from firedamp_presentation.advisories import doubts_from
from firedamp_presentation.analysis import Analysis
from firedamp_presentation.conclusion import Conclusion, draw_conclusion
from firedamp_presentation.explanations import looks_like_gas_test
from firedamp_presentation.finding_words import not_gas_sentence
from firedamp_presentation.templating import environment
from firedamp_reporting_api.file_report import across_events, timeline
from firedamp_reporting_api.file_report.forecasts import review_forecasts

# Past these the page would be slow to open. The worst are kept, and the CSV files have every row.
MOST_EVENTS = 1000
MOST_EXCEEDANCES = 1000
OPEN_EVENTS = 3


def render_report(analysis: Analysis) -> str:
    site = analysis.site
    period_ms = analysis.end_ms + site.interval_ms - analysis.start_ms  # the last reading lasts one interval
    events = sorted(analysis.events, key=lambda event: (looks_like_gas_test(event, analysis.exceedances), -event.peak))
    register = sorted(analysis.exceedances, key=lambda row: (row.severity != "alarm", row.start_ms - row.end_ms))
    return (
        environment(__name__)
        .get_template("report.html")
        .render(
            analysis=analysis,
            site=site,
            period_ms=period_ms,
            unobserved_ms=_unobserved_ms(analysis),
            conclusion=file_conclusion(analysis),
            events=sorted(events[:MOST_EVENTS], key=lambda event: event.start_ms),
            opened=events[:OPEN_EVENTS],
            register=sorted(register[:MOST_EXCEEDANCES], key=lambda row: row.start_ms),
            leads_ms=timeline.warning_leads_ms(analysis),
            forecasts=analysis.forecasts and review_forecasts(analysis, analysis.forecasts),
            timeline=timeline,
            across_events=across_events,
            flawless=_flawless(analysis),
            Quality=Quality,
        )
    )


def file_conclusion(analysis: Analysis) -> Conclusion:
    conclusion = draw_conclusion(
        analysis.site,
        analysis.start_ms,
        analysis.end_ms,
        analysis.events,
        analysis.exceedances,
        _unobserved_ms(analysis),
        [*analysis.incomplete, *doubts_from(analysis.advisories)],
        networks=list(analysis.networks.values()),
    )
    if analysis.not_gas:
        conclusion.sentences.append(not_gas_sentence(len(analysis.not_gas)))
    return conclusion


def _unobserved_ms(analysis: Analysis) -> dict[str, float]:
    return {name: seconds * 1000 for name, seconds in analysis.unobserved_s.items()}


def _flawless(analysis: Analysis) -> list[str]:
    """The sensors that need no row in the table of data quality."""
    return [
        name
        for name, counts in analysis.ingest.qualities.items()
        if counts[Quality.GOOD]
        and not any(counts[Quality.UNCERTAIN : Quality.MISSING])
        and not (analysis.unobserved_s[name] or analysis.site.sensors[name].limits)
    ]
