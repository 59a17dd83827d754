import re

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from firedamp.site import parse_site
from firedamp_cli.main import main
from firedamp_ingest.files import open_export
from firedamp_lab.simulator.export import write_readings
from tests.support.faces import without_torch
from tests.support.mines import SMALL_SITE, frames_of, rough_frames

SITE = parse_site(SMALL_SITE)


@pytest.fixture
def evaluate(tmp_path):
    def run(frames, *options, site=SMALL_SITE):
        write_readings(parse_site(site), [frames], tmp_path / "mine.csv")
        (tmp_path / "site.yaml").write_text(site)
        arguments = [tmp_path / "mine.csv", "--site", tmp_path / "site.yaml", "--out", tmp_path / "out", *options]
        with without_torch():
            return CliRunner().invoke(main, ["evaluate", *map(str, arguments)], catch_exceptions=False)

    return run


def written(tmp_path):
    return {path.name for path in (tmp_path / "out").iterdir()}


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_page_starts_with_the_answer_and_links_every_table(evaluate, tmp_path):
    site = SMALL_SITE.replace("RETURN", "=R<i>").replace("baseline_s: 600", "baseline_s: 7200")
    result = evaluate(rough_frames(parse_site(site), seed=1, count=13_000), site=site)
    page = (tmp_path / "out" / "evaluation.html").read_text()
    assert "pre-alarm" in (headline := re.search("<h2>(.*)</h2>", page)[1])
    assert result.output.startswith(headline) and "Forecasts of =R<i>" in result.output
    assert set(re.findall(r'href="([^"]*\.csv)"', page)) == written(tmp_path) - {"evaluation.html"}
    assert {f"paper-table-{number}.csv" for number in range(3, 12)} <= written(tmp_path)
    assert "=R&lt;i&gt;" in page and "R<i>" not in page and not re.search(r"\bnan\b", page)
    assert set(pl.read_csv(tmp_path / "out" / "forecasts.csv")["target"]) == {"'=R<i>"}
    warnings = pl.read_csv(tmp_path / "out" / "warnings.csv")
    assert len(warnings) == 17 and (warnings["timely_low"] <= warnings["timely"]).all()

    # An export's folder can hold its evaluation, of which nothing is a reading.
    export = open_export(tmp_path, parse_site(site))
    assert sum(map(len, export.blocks())) == sum(map(len, open_export(tmp_path / "mine.csv", export.site).blocks()))

    # A shorter file into the same folder leaves no table of the longer one behind.
    evaluate(frames_of(SITE, RETURN=[0.4] * 5), "--no-forecast")
    assert not [name for name in written(tmp_path) if name.startswith(("paper", "forecast")) or "baseline" in name]


def test_hourly_readings_are_not_scored_as_forecasts_of_minutes(evaluate, tmp_path):
    site = re.sub(r"interval_s: \d+", "interval_s: 3600", SMALL_SITE).replace("baseline_s: 600", "baseline_s: 86400")
    result = evaluate(frames_of(parse_site(site), RETURN=[0.4, 0.5] * 40), site=site)
    assert "Forecasts were not scored" in result.output and "forecasts.csv" not in written(tmp_path)


def test_without_an_event_timeliness_is_unknown_and_not_perfect(evaluate, tmp_path):
    gas = np.where(np.arange(15_000) % 2000 < 30, 0.9, 0.8)
    result = evaluate(frames_of(SITE, RETURN=gas), "--no-forecast")
    assert result.output.startswith("No event in the 20 h 50 min scored, so timeliness is unknown")
    assert "no event after the baseline span" in result.output
    pre_alarm = pl.read_csv(tmp_path / "out" / "warnings.csv").row(by_predicate=pl.col("method") == "Pre-alarm")
    assert pre_alarm[1:5] == (None, None, None, pytest.approx(4 * 30 / 7500))
    held = pl.read_csv(tmp_path / "out" / "warnings.csv").filter(method="Held pre-alarm")
    assert held["in_alert"].item() == pytest.approx(4 * 36 / 7500, abs=4 / 7000)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("gas", [[0.4], [1.2, 1.2], [0.4] * 30 + [0.9] * 10 + [1.1] * 5, [0.4] * 70 + [1.1]])
def test_a_short_file_is_called_too_short(evaluate, gas):
    result = evaluate(frames_of(SITE, RETURN=gas))
    assert result.exit_code == 0 and result.output.startswith("Too short to judge")


def test_a_few_minutes_spread_over_weeks_are_too_short_too(evaluate):
    times_s = np.arange(200) * 10 + np.arange(200) // 10 * 86_400
    assert evaluate(frames_of(SITE, times_s, RETURN=[0.4] * 199 + [1.1])).output.startswith("Too short to judge")


def test_a_target_that_is_never_read_is_not_called_quiet(evaluate):
    result = evaluate(frames_of(SITE, RETURN=[np.nan] * 200))
    assert result.output.startswith("No target has a usable reading")


def test_a_site_without_targets_is_refused(evaluate):
    result = evaluate(frames_of(SITE, RETURN=[0.4]), site=SMALL_SITE.replace(", target: true", ""))
    assert result.exit_code == 1 and "target: true" in result.output


@pytest.mark.parametrize(
    ("causes", "said"),
    [
        ("event_id,cause,has_precursor\nsmall-20200106T001140Z,outburst,false\n", "These readings are simulated"),
        ("event_id,cause,has_precursor\nanother,outburst,false\n", "so it was not used"),
        ("some,other\nfile,here\n", "is not a simulator's file of causes"),
    ],
)
def test_causes_beside_the_file(evaluate, tmp_path, causes, said):
    (tmp_path / "mine.causes.csv").write_text(causes)
    assert said in evaluate(frames_of(SITE, RETURN=[0.4] * 70 + [1.1]), "--no-forecast").output
