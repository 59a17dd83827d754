"""The mine's rules, in the event detector and in `analyze`."""

import csv
import json
from math import nan

import numpy as np
import polars as pl
import pytest

from firedamp.runtime.stage import Setup
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.risk import Drivers
from firedamp_cli.analysis.run import analyze
from firedamp_event_detector.stage import EventDetector
from firedamp_event_detector.trailing_low import TrailingLow
from firedamp_ingest.cleaning.derived import with_derived
from firedamp_lab.simulator.export import write_readings
from firedamp_presentation.sentences import sentence
from firedamp_risk_scorer.stage import RiskScorer
from tests.support.contract import check_contract, only, run
from tests.support.fire_gases import GRAHAM, MAKE, gas_site, measured_frames
from tests.support.mines import START_MS, rough_frames

GASSY = {"sensor": "RETURN", "at_least": 0.75}
LEVEL_2 = {"name": "Level 2", "when": [GASSY, {"sensor": "CUTTER", "at_least": 1}], "for_s": 100, "action": "Slow."}


def said(rule, times_s=None, **series):
    site = gas_site(derived={"GRAHAM": GRAHAM}, rules=[{"name": "Test"} | rule])
    frames = with_derived(site, {}, measured_frames(site, times_s, **series))
    return [it for it in only(Advisory, run(EventDetector(Setup(site)), [frames], end=False)) if it.kind == "rule"]


def story(*args, **series):
    def word(it):
        if it.blind_only:
            return "blind" if it.ongoing else "sighted"
        return "ends" if not it.ongoing else "stands blind" if it.blind_code else "stands"

    return [((it.at_ms - START_MS) / 1000, word(it)) for it in said(*args, **series)]


def test_it_fires_when_all_have_held_without_a_break():
    cutter = [50] * 8 + [0] + [50] * 15 + [0] * 10
    assert story(LEVEL_2, RETURN=[0.8] * 34, CUTTER=cutter) == [(190, "stands"), (300, "ends")]
    fired = said(LEVEL_2, RETURN=[0.8] * 34, CUTTER=cutter)[0]
    assert (fired.severity, fired.action, fired.sensor) == ("warning", "Slow.", "RETURN")
    assert sentence(fired.why_codes[0]) == "RETURN was at or above 0.75 %CH4: it read 0.80 %CH4"


def test_a_bad_reading_is_no_break_but_fires_nothing():
    assert story(LEVEL_2, RETURN=[0.8] * 10 + [-2, 0.8], CUTTER=[50] * 12) == [(110, "stands")]


def test_a_blind_rule_says_so_and_counts_afresh():
    gas = [0.8] * 4 + [nan] * 11 + [0.8] * 12
    assert story(LEVEL_2, RETURN=gas, CUTTER=[50] * 27) == [(100, "blind"), (150, "sighted"), (250, "stands")]


def test_a_gap_in_all_readings_is_a_break():
    assert story(LEVEL_2, [0, 10, 500, 550, 600], RETURN=[0.8] * 5, CUTTER=[50] * 5) == [(600, "stands")]


def test_it_does_not_end_on_what_is_unknown():
    gas = [0.8] + [-2] * 20 + [0.4] * 8
    expected = [(0, "stands"), (70, "stands blind"), (210, "stands"), (270, "ends")]
    assert story({"when": [GASSY]}, RETURN=gas) == expected


@pytest.mark.parametrize(("test", "sign"), [("rises_by", 1), ("falls_by", -1)])
def test_a_change_counts_only_within_its_time(test, sign):
    rule = {"when": [{"sensor": "BARO", test: 0.3, "within_s": 30}]}
    assert story(rule, BARO=1000 + sign * np.array([0, 0.1, 0.2, 0.3])) == [(30, "stands")]
    assert story(rule, BARO=1000 + sign * np.array([0, 0.1, 0.1, 0.2, 0.3, 0.3, 0.4, -5])) == []


def test_a_blank_ratio_neither_fires_nor_blinds():
    assert story({"when": [{"sensor": "GRAHAM", "at_most": 5}]}, O2=[20.9] * 20 + [20]) == [(200, "stands")]


def test_the_trailing_low_is_that_of_a_plain_search():
    rng, low = np.random.default_rng(0), TrailingLow()
    times_ms, levels = rng.integers(1, 9, 500).cumsum(), rng.normal(size=500).cumsum()
    found = np.concatenate([low.update(times_ms[part], levels[part], 90) for part in np.split(np.arange(500), [1, 80])])
    assert found.tolist() == [levels[(at - 90 <= times_ms) & (times_ms <= at)].min() for at in times_ms]


@pytest.mark.parametrize(("seed", "places"), [(1, "every"), (3, [0.1, 0.5, 0.51]), (4, [0.3, 0.7])])
def test_rules_keep_the_stage_contract(seed, places):
    rising = {"name": "Rising", "when": [{"sensor": "MAKE", "rises_by": 3, "within_s": 200}, GASSY], "for_s": 20}
    site = gas_site(derived={"MAKE": MAKE}, rules=[LEVEL_2, rising])
    stage, frames = EventDetector(Setup(site)), with_derived(site, {}, rough_frames(site.measured, seed))
    assert any(it.name and not it.blind_only for it in only(Advisory, run(stage, [frames])))
    check_contract(stage, [frames], places)


def test_a_new_action_reaches_a_standing_rule_and_a_new_test_ends_it():
    rule = {"name": "Test", "when": [GASSY]}
    first, reworded, changed = (
        EventDetector(Setup(gas_site(rules=[rule | keys]))) for keys in ({}, {"action": "Stop."}, {"for_s": 60})
    )
    state = first.start()
    first.step(state, measured_frames(first.site, [0], RETURN=[0.8]))
    assert reworded.adopt(state, first.setup) == []
    (again,) = reworded.step(state, measured_frames(first.site, [10], RETURN=[0.8]))
    assert (again.action, again.start_ms) == ("Stop.", START_MS)
    assert [(it.ongoing, it.retired) for it in changed.adopt(state, reworded.setup)] == [(False, True)]


def test_what_drives_methane_is_not_given_as_the_reason_for_another_gas():
    site = gas_site({"CO": {"warning": 26}})
    frames = measured_frames(site, CO=[0] * 100 + [30] * 5, FACE=[0.3] * 100 + [1.2] * 5)
    assert [it.sensor for it in only(Drivers, run(RiskScorer(Setup(site)), [frames]))] == ["FACE"]


def test_analyze_tries_a_plan_and_leaves_the_risk_as_it_was(tmp_path):
    rules = [{"name": "<Make>", "when": [{"sensor": "MAKE", "at_least": 7}]}, LEVEL_2]
    site = gas_site({"CO": {"warning": 26}}, derived={"MAKE": MAKE, "GRAHAM": GRAHAM | {"warning": 1}}, rules=rules)
    gas = ([0.4] * 90 + [0.8] * 10) * 2
    for name, its_site, co in (("plan", site, [0] * 150 + [90] * 50), ("plain", gas_site(), [0] * 200)):
        write_readings(site.measured, [measured_frames(site, RETURN=gas, CO=co)], tmp_path / f"{name}.csv")
        analyze(tmp_path / f"{name}.csv", Setup(its_site), tmp_path / name)

    out = tmp_path / "plan"
    summary = json.loads((out / "summary.json").read_text())
    assert {name: it["fired"] for name, it in summary["rules"].items()} == {"<Make>": 2, "Level 2": 0}
    assert summary["complete"] and not summary["missing_sensors"] and not any(summary["unobserved_s"].values())
    rows = [row for row in csv.DictReader((out / "advisories.csv").read_text().splitlines()) if row["kind"] == "rule"]
    assert [row["start"] for row in rows] == ["2020-01-06T00:15:00Z", "2020-01-06T00:31:40Z"]
    assert {row["rule"] for row in rows} == {"<Make>"}
    derived = pl.read_parquet(out / "derived.parquet")
    assert derived.columns == ["time", "MAKE", "GRAHAM"] and derived["GRAHAM"].null_count() == 200
    assert derived["MAKE"].to_list() == ([1.44] * 90 + [7.2] * 10) * 2
    assert "&lt;Make&gt;" in (out / "report.html").read_text(encoding="utf-8")
    for table in ("risk.parquet", "forecasts.parquet"):
        assert pl.read_parquet(out / table).equals(pl.read_parquet(tmp_path / "plain" / table))
