import html
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import yaml
from playwright.sync_api import expect

from firedamp.runtime.stage import Setup
from firedamp.site import load_site, parse_site
from firedamp_cli.analysis.run import analyze
from tests.support.chromium import chromium_page
from tests.support.mines import REAL_DATA, RESTING, SMALL_SITE, START_MS, needs_real_data

MARKUP = "<img src=x onerror=alert(1)>"
QUIET = np.full(720, 0.4)


def report_of(folder, site_text=SMALL_SITE, without=(), forecast=False, **series):
    site, count = parse_site(site_text), len(next(iter(series.values())))
    columns = {name: series.get(name, np.full(count, RESTING.get(name, 0.3))) for name in site.names}
    times = pl.Series("time", START_MS + np.arange(count) * 10_000).cast(pl.Datetime("ms"))
    pl.DataFrame({"time": times, **columns}).fill_nan(None).drop(without).write_csv(folder / "readings.csv")
    analyze(folder / "readings.csv", Setup(site), folder, forecast=forecast)
    return folder / "report.html"


def words(report, section):
    found = re.search(rf'id="{section}">(.*?)</section>', report.read_text(), re.DOTALL)[1]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", found)).split())


def build_up(delay):
    """Two rises, the second to the alarm limit."""
    frames = np.arange(720) - delay
    return (0.4 + 0.8 * np.exp(-(((frames - 300) / 12) ** 2)) + 1.3 * np.exp(-(((frames - 550) / 12) ** 2))).round(1)


def test_a_quiet_file_that_was_observed_throughout(tmp_path):
    conclusion = words(report_of(tmp_path, RETURN=QUIET), "conclusion")
    assert conclusion.startswith("No limit was reached. Every sensor with limits was observed throughout.")
    assert "Period 2 h Early" in conclusion


def test_a_gap_does_not_read_as_no_events(tmp_path):
    report = report_of(tmp_path, RETURN=np.where(abs(np.arange(720) - 300) < 90, np.nan, QUIET))
    for section in ("conclusion", "register"):
        assert "up to 29 min 50 s was not observed" in words(report, section)
        assert "RETURN was not observed for 29 min 50 s (25% of the period)" in words(report, section)
    assert "No limit was reached" not in report.read_text()


def test_a_green_forecast_does_not_outlast_its_meter(tmp_path):
    def green_share(gas):
        forecasts = words(report_of(tmp_path, forecast=True, RETURN=gas), "forecasts")
        return float(re.search(r"Green: under its limit ([\d.]+)%", forecasts)[1])

    # Blind for 90 s in every 180.
    assert green_share(np.where(np.arange(720) % 18 < 9, QUIET, np.nan)) <= 50 < green_share(QUIET)


def test_risk_is_shaded_where_a_meter_with_limits_is_blind(tmp_path):
    report = report_of(tmp_path, FACE=np.where(abs(np.arange(720) - 300) < 90, np.nan, 0.3))
    assert "a sensor with limits not observed" in words(report, "timeline")


def test_a_missing_meter_heads_the_report_incomplete(tmp_path):
    report = report_of(tmp_path, without=["RETURN"], forecast=True, FACE=QUIET)
    assert words(report, "conclusion").startswith("Incomplete: this report cannot say whether a limit was reached.")
    assert "Not in the file: RETURN" in words(report, "data")
    assert "No limit was" not in report.read_text()


def test_lost_air_without_an_event_is_still_the_headline(tmp_path):
    report = report_of(tmp_path, AIR=np.where(np.arange(720) == 400, 0.3, 2.0))
    assert words(report, "conclusion").startswith("AIR reached a limit 1 time.")
    assert 'class="conclusion red"' in report.read_text()


def test_a_mild_event_does_not_hide_an_alarm_at_another_meter(tmp_path):
    at = np.arange(720) == 400
    conclusion = words(report_of(tmp_path, RETURN=np.where(at, 1.1, 0.4), FACE=np.where(at, 4, 0.3)), "conclusion")
    assert conclusion.startswith("Methane reached its warning limit in 1 event, and FACE an alarm limit.")
    assert "FACE rose to 4.0 %CH4 (alarm level)" in conclusion


def test_a_warning_left_on_over_a_gap_is_not_counted_as_early(tmp_path):
    gas = np.concatenate([QUIET[:300], np.full(30, 0.9), np.full(300, np.nan), np.full(30, 1.1)])
    assert "There was no early warning" in words(report_of(tmp_path, RETURN=gas), "events")
    gas[330:630] = 0.9
    assert "The early warning came" in words(report_of(tmp_path, RETURN=gas), "events")


def test_a_gas_test_is_called_one_and_not_blamed_on_other_sensors(tmp_path):
    report = report_of(tmp_path, RETURN=np.where(abs(np.arange(720) - 400) < 5, 2.2, QUIET))
    assert "1 event looks like a gas test" in words(report, "conclusion")
    assert "It looks like a test of the meter" in words(report, "events")
    assert "Just before," not in words(report, "events")


def test_a_single_row(tmp_path):
    report = report_of(tmp_path, forecast=True, RETURN=np.array([1.6]))
    assert words(report, "conclusion").startswith("Methane reached its alarm limit in 1 event.")


def test_it_needs_neither_the_web_server_nor_the_database():
    check = "import sys, firedamp_reporting_api.file_report; assert not {'fastapi', 'sqlalchemy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


@needs_real_data
def test_each_event_of_the_real_longwall_is_explained(tmp_path):
    folder = REAL_DATA / "longwall-30s"
    analyze(folder / "readings.csv", Setup(load_site(folder / "site.yaml")), tmp_path, forecast=False)
    assert "33 events, 12 of them at the alarm limit" in words(tmp_path / "report.html", "conclusion")
    assert words(tmp_path / "report.html", "events").count("MM116 reached its limit at") == 33


@pytest.mark.browser
def test_in_a_browser_it_explains_offline_prints_and_keeps_markup_as_text(tmp_path):
    site = SMALL_SITE.replace("FACE", yaml.safe_dump(MARKUP, default_style='"').strip())
    report = report_of(tmp_path, site, forecast=True, RETURN=build_up(6), **{MARKUP: (build_up(0) / 2).round(2)})
    with chromium_page(report.as_uri()) as page:
        page.goto(report.as_uri())
        expect(page.locator("#conclusion h2")).to_have_text(
            "Methane reached its limit in 2 events, 1 of them at the alarm limit."
        )
        assert page.locator("section").evaluate_all("all => all.map(it => it.id)") == [
            *("conclusion", "data", "timeline", "register", "events", "recurrence", "forecasts")
        ]
        worst = page.locator(".event").last
        expect(worst).to_contain_text(f"Gas came with the air: upstream, {MARKUP} rose from 0.2 to 0.8 %CH4")
        expect(worst.locator(".network svg")).to_be_visible()
        expect(page.locator("#forecasts")).to_contain_text("Spearman correlation")
        assert page.locator("img, script").count() == 0
        page.set_viewport_size({"width": 700, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") <= 700
        assert 3 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 8
