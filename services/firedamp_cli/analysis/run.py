"""From an export to a folder of results."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup, Stage
from firedamp_cli.analysis.collector import Collector
from firedamp_cli.analysis.tables import write_tables
from firedamp_dependency_analyzer.stage import DependencyAnalyzer
from firedamp_event_detector.stage import EventDetector
from firedamp_forecaster.outlook.stage import ShiftOutlook
from firedamp_ingest.files import open_export
from firedamp_ingest.files.exclusions import Exclusions
from firedamp_presentation.analysis import Analysis
from firedamp_presentation.language import use_language
from firedamp_reporting_api.file_report import render_report
from firedamp_reporting_api.graphml import to_graphml
from firedamp_reporting_api.review.from_file import FileReadings
from firedamp_risk_scorer.stage import RiskScorer


def analyze(
    file: Path,
    setup: Setup,
    out: Path,
    *,
    forecast: bool = True,
    progress: bool = False,
    language: str | None = None,
    exclusions: Exclusions | None = None,
) -> Analysis:
    """A run that fails leaves earlier results in `out` as they were. `language` is the report's, if not the site's."""
    stages: list[Stage[Any]] = [EventDetector(setup), RiskScorer(setup), DependencyAnalyzer(setup)]
    stages.append(ShiftOutlook(setup, ahead=False))
    grader = None
    if forecast and setup.site.targets:
        from firedamp_alert_grader.stage import AlertGrader
        from firedamp_forecaster.stage import Forecaster

        stages.append(Forecaster(setup))
        grader = AlertGrader(setup)

    exclusions = exclusions or Exclusions(setup.site)
    export = open_export(file, setup.site, progress, exclusions)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=out) as scratch:
        folder, for_review = Path(scratch), FileReadings(setup.site)
        with closing(Collector(setup, folder)) as collector:
            for message in run_offline(export.blocks(), stages, grader):
                collector.add(message)
                for_review.add(message)
        analysis = collector.analysis(file.name, export.report)
        analysis = replace(analysis, not_gas=exclusions.causes_of(analysis.exceedances))
        write_tables(analysis, folder)
        with use_language(language or setup.site.language):
            (folder / "report.html").write_text(render_report(analysis), encoding="utf-8")
            for_review.write_review(analysis, folder)
        (folder / "networks").mkdir()
        for event_id, network in analysis.networks.items():
            (folder / "networks" / f"{event_id}.graphml").write_bytes(to_graphml(network))
        _replace_results(folder, out)
    return analysis


def _replace_results(new: Path, out: Path) -> None:
    (out / "networks").mkdir(exist_ok=True)
    for earlier in [out / "forecasts.parquet", out / "derived.parquet", *out.glob("networks/*.graphml")]:
        earlier.unlink(missing_ok=True)
    for path in [*new.glob("*.*"), *new.glob("networks/*")]:
        path.replace(out / path.relative_to(new))
