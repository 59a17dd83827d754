import msgspec
import numpy as np
import pytest

from firedamp.errors import InputError
from firedamp.models import Model
from firedamp.runtime.stage import Setup
from firedamp.schemas.risk import EarlyWarning
from firedamp.site import load_site
from firedamp_ingest.files import open_export
from firedamp_lab.evaluation import run
from firedamp_lab.evaluation.run import evaluate_warnings
from firedamp_lab.evaluation.warning import disk_series, scored_span, thresholds
from firedamp_lab.evaluation.warning.causes import Cause
from firedamp_lab.evaluation.warning.disk_series import DiskSeries
from firedamp_lab.evaluation.warning.recording import UNTRAINED, Recording
from firedamp_lab.evaluation.warning.threshold_rule import ThresholdRule
from firedamp_presentation.wording import UTC, local
from firedamp_risk_scorer.stage import RiskScorer
from firedamp_risk_scorer.warning.policy import DEFAULT_PLAN, MODEL_FILE
from tests.analysis.test_warning_budget import KEEN, busy, site_with
from tests.support.contract import only
from tests.support.mines import (
    REAL_DATA,
    START_MS,
    frames_of,
    needs_real_data,
    rough_frames,
    sensors_with,
    small_site,
)

HOUR_S = 3600


def model_until(site, end_ms, plan=DEFAULT_PLAN):
    start, end = (local(ms, UTC).isoformat() for ms in (START_MS, end_ms))
    return Model.assemble(site, {MODEL_FILE: msgspec.json.encode(plan)}, start, end, 0)


def values(table, *leading):
    """The rest of the row that begins so, without intervals."""
    (row,) = (row for row in table.rows if tuple(row[: len(leading)]) == leading)
    return [getattr(cell, "value", cell) for cell in row[len(leading) :]]


@needs_real_data
def test_the_known_figures_of_the_real_longwall_after_its_first_day(tmp_path):
    site = load_site(REAL_DATA / "longwall-30s" / "site.yaml")
    export = open_export(REAL_DATA / "longwall-30s" / "readings.csv", site)
    found = evaluate_warnings(export.blocks, Setup(site, model_until(site, START_MS + 86_400_000)), tmp_path)

    def rounded(table, *leading):
        return [round(it, places) for it, places in zip(values(found.tables[table], *leading), (2, 3, 0), strict=True)]

    assert len(found.held_out.events) == 18
    assert rounded("warnings", "Paper preset") == [0.94, 0.532, 20]
    assert rounded("warnings", "Pre-alarm") == [0.78, 0.035, 10]
    assert rounded("warning-curves", "Pre-alarm", -0.1) == [1, 0.099, 18]
    assert [row[:2] for row in found.tables["paper-table-3"].rows] == [("warning", 21), ("alarm", 12)]
    assert values(found.tables["paper-table-10"], "Any target", "As printed") == values(
        found.tables["paper-table-4"], "Any target", "Paper preset"
    )


@pytest.fixture(scope="module")
def two_days(tmp_path_factory):
    """The model is a pre-alarm, trained until hour 24. In the day after it there is, in turn:
    an event with five minutes' notice, one with none, a false warning, one with 30 s' notice, and an hour unobserved.
    """
    site = small_site(sensors=sensors_with(FACE={"target": True}))
    times_s = np.arange(0, 48 * HOUR_S, 10)
    face, back = np.full(len(times_s), 0.3), np.full(len(times_s), 0.4)
    for series, hour, from_s, to_s, level in [
        (back, 5, 0, 60, 1.1),
        (back, 26, -300, 0, 0.9),
        (back, 26, 0, 200, 1.1),
        (face, 26, 100, 150, 1.6),
        (back, 31, 0, 100, 1.2),
        (face, 35, 0, 600, 0.9),
        (face, 40, -30, 0, 0.9),
        (face, 40, 0, 100, 1.0),
    ]:
        series[(times_s >= hour * HOUR_S + from_s) & (times_s < hour * HOUR_S + to_s)] = level
    seen = times_s // HOUR_S != 44
    frames = frames_of(site, times_s[seen], FACE=face[seen], RETURN=back[seen])
    model = model_until(site, START_MS + 24 * HOUR_S * 1000, msgspec.structs.replace(DEFAULT_PLAN, policy=None))
    stamps = {"06T05": "cutting", "07T02": "cutting", "07T07": "outburst", "07T16": "cutting"}
    causes = {f"small-202001{it}0000Z": Cause(name, name == "cutting") for it, name in stamps.items()}
    return evaluate_warnings(lambda: [frames], Setup(site, model), tmp_path_factory.mktemp("tape"), causes)


def test_the_stream_is_scored_after_the_training_data_and_only_where_observed(two_days):
    quiet_s = 23 * HOUR_S - 400
    by_hand = [1 / 3, (300 + 600 + 30) / quiet_s, 24 / 23, 1 / 2]
    assert values(two_days.tables["warnings"], "Firedamp") == pytest.approx(by_hand)
    assert values(two_days.tables["warnings"], "Always on") == [1, 1, 24 / 23, 1]
    assert values(two_days.tables["warnings"], "Held pre-alarm")[0] == 1 / 3
    assert values(two_days.tables["warning-differences"], "Firedamp") == [0, 0, 0]
    assert two_days.conclusion.headline.startswith("No clear difference")
    assert "Firedamp" not in [row[0] for row in two_days.tables["warnings-after-baseline"].rows]


def test_each_mistake_is_listed(two_days):
    assert [(start.hour, *rest) for start, *rest in two_days.tables["missed-events"].rows] == [
        (7, "RETURN", "warning", 1.2, 0, False, True, "outburst", False),
        (16, "FACE", "warning", 1.0, 30, False, True, "cutting", True),
    ]
    ((start, minutes, _, minutes_to_next),) = two_days.tables["false-warnings"].rows
    assert (start.hour, minutes, minutes_to_next) == (11, 10, 290)


def test_the_papers_leads_run_from_the_first_trigger_to_each_targets_own_crossing(two_days):
    rates = two_days.tables["paper-table-4"]
    assert values(rates, "Any target", "Pre-alarm")[1:] == [1, 1 / 4, 300, 300]
    assert values(rates, "FACE", "Pre-alarm")[1:] == [2 / 4, 1 / 4, 400, 400]
    assert values(rates, "FACE", "Always on") == [1, 2 / 4, 2 / 4, 650, 650]
    assert values(two_days.tables["paper-table-3"], "alarm") == [1, 200, 200, 200, 200]
    assert values(two_days.tables["paper-table-6"], "Gas at an alarm limit")[1] == 50


def test_the_cost_of_timeliness_is_taken_among_events_with_a_precursor(two_days):
    threshold, timely, in_alert, _, with_precursor = values(two_days.tables["warning-at-equal-timeliness"], "Pre-alarm")
    assert (threshold, timely, in_alert, with_precursor) == (-0.5, 1, 1, 1)
    assert "simulated" in two_days.tables["warning-at-equal-timeliness"].title


def test_baselines_that_cannot_be_fitted_are_named_as_left_out(two_days):
    assert any("nine baselines were left out" in note for note in two_days.notes)


def test_training_is_given_nothing_that_is_scored(tmp_path, monkeypatch):
    given, add = [], run.WarningRecorder.add
    monkeypatch.setattr(run.WarningRecorder, "add", lambda self, it: (given.extend(it.times_ms), add(self, it)))
    site = small_site()
    frames = rough_frames(site, seed=1)
    found = evaluate_warnings(lambda: [frames], Setup(site), tmp_path)
    assert given == frames.times_ms[frames.times_ms < found.held_out.start_ms].tolist()
    assert 100 < len(given) < 300


def test_a_model_is_not_scored_on_its_own_past(tmp_path):
    site = small_site()
    with pytest.raises(InputError, match="none after that"):
        evaluate_warnings(lambda: [rough_frames(site, 0)], Setup(site, model_until(site, 2 * START_MS)), tmp_path)


@pytest.mark.parametrize(("seed", "interval_s"), [(0, 1), (1, 10), (3, 30)])
def test_our_curve_is_drawn_with_the_rule_that_runs_live(tmp_path, seed, interval_s):
    site = small_site(interval_s=interval_s, sensors=sensors_with(FACE={"target": True}))
    recording = Recording(site, DiskSeries(tmp_path), 0)
    recording.record_untrained([rough_frames(site, seed, 1500)], Setup(site))
    live = recording.series.read(f"{UNTRAINED}.warning", 0, recording.frame_count)
    assert 0 < live.mean() < 1
    (replayed,) = ThresholdRule.of_probability(recording, UNTRAINED, DEFAULT_PLAN).under(DEFAULT_PLAN.policy)
    assert (replayed == live).all()


def test_no_table_depends_on_where_the_series_are_cut_into_chunks(tmp_path_factory, monkeypatch):
    site = small_site(sensors=sensors_with(FACE={"target": True}), baseline_s=3600)
    frames = rough_frames(site, seed=1, count=1500)
    monkeypatch.setattr(scored_span, "_MOST_SAMPLED_FRAMES", 300)
    monkeypatch.setattr(thresholds, "_CURVE_SHARES_ON", np.array([0.05, 0.4]))

    def tables():
        found = evaluate_warnings(lambda: [frames], Setup(site), tmp_path_factory.mktemp("scratch"))
        return {name: table.as_csv() for name, table in found.tables.items()}

    whole = tables()
    monkeypatch.setattr(disk_series, "CHUNK_LENGTH", 211)
    assert tables() == whole and "paper-table-6" in whole


def test_the_time_to_the_limit_is_scored_against_the_time_that_the_gas_took(tmp_path):
    site = small_site()
    gas = ([0.4] * 200 + np.linspace(0.4, 1.0, 31).round(2).tolist() + [0.4] * 50) * 3
    frames, model = frames_of(site, RETURN=gas), model_until(site, START_MS)
    table = evaluate_warnings(lambda: [frames], Setup(site, model), tmp_path).tables["warning-time-to-limit"]
    first = only(EarlyWarning, RiskScorer(Setup(site)).step(RiskScorer(Setup(site)).start(), frames))[0]
    taken_s = 2300 - (first.at_ms - START_MS) / 1000
    assert values(table, "Always 150 s")[:2] == [3, pytest.approx(abs(150 - taken_s), abs=5)]
    assert values(table, "Firedamp")[3] == pytest.approx(first.time_to_limit_s - taken_s, abs=5)
    assert values(table, "Straight line")[1] < 15  # as the gas does rise in a straight line


def test_a_warning_that_its_budget_made_less_sensitive_is_shown_beside_itself_at_full_sensitivity(tmp_path):
    site = site_with(max_share_in_alert=0.02)
    frames = frames_of(site, RETURN=busy(0.9))
    found = evaluate_warnings(lambda: [frames], Setup(site, model_until(site, START_MS, KEEN)), tmp_path)
    adapted, full = (values(found.tables["warnings"], it) for it in ("Firedamp", "Firedamp at full sensitivity"))
    assert adapted[1] < full[1] and any("was less sensitive for" in note for note in found.notes)
