import csv
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from firedamp.runtime.checkpoint import dump_state
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join, take
from firedamp.schemas.networks import Network
from firedamp.schemas.risk import Drivers
from firedamp.site import load_site
from firedamp_cli.analysis.run import analyze
from firedamp_dependency_analyzer.stage import DependencyAnalyzer
from firedamp_ingest.files import open_export
from firedamp_lab.evaluation.shift_test import shift_test, shift_test_sentence
from firedamp_presentation.causes import cause_pattern
from firedamp_risk_scorer.stage import RiskScorer
from tests.support.contract import check_contract, cut, only, run
from tests.support.mines import REAL_DATA, frames_of, needs_real_data, sensors_with, small_site

SITE = small_site(interval_s=60, silent_after_s=240)


def networks_of(site, frames):
    return only(Network, run(DependencyAnalyzer(Setup(site)), [frames]))


def kinds(causes):
    return [cause.kind for cause in causes]


def working_face(minutes=1800, shift_minutes=0, site=SITE):
    """Runs of cutting at random times, each of which raises the gas."""
    rng = np.random.default_rng(1)
    cutting = (rng.random(minutes // 10) < 0.25).repeat(10)
    gas = np.convolve(cutting, np.exp(-np.arange(30) / 4) / 4.5)[:minutes] * 0.7 + rng.normal(0.4, 0.02, minutes)
    return frames_of(site, CUTTER=np.roll(cutting, shift_minutes) * 100.0, RETURN=gas.round(1))


def step(before, after):
    return [before] * 100 + [after] * 20 + [before] * 20


def test_lost_air_is_named_with_its_numbers_in_the_event_and_the_alarm_alike():
    frames = frames_of(SITE, AIR=step(2.4, 1.2), RETURN=step(0.6, 1.2), FACE=step(0.5, 1.0))
    (network,) = networks_of(SITE, frames)
    crossings = {it.sensor: it.causes for it in only(Drivers, run(RiskScorer(Setup(SITE)), [frames]))}
    assert network.causes == crossings["RETURN"]
    assert [(it.what, it.action) for it in network.causes] == [
        (
            "Air at AIR fell from 2.4 to 1.2 m/s, first seen at 01:40. That alone makes the gas 2.0 times as high.",
            "Check the doors, the regulators and the fan, and look for a fall in the airway.",
        )
    ]
    assert kinds(crossings["FACE"]) == ["air_loss"]  # which is no target


@pytest.mark.parametrize(("air", "code"), [(0.0, "cause_air_stopped"), (-0.8, "cause_air_reversed")])
def test_air_that_stops_or_reverses_gets_no_factor(air, code):
    (network,) = networks_of(SITE, frames_of(SITE, AIR=step(2.0, air), RETURN=step(0.6, 1.2)))
    assert network.causes[0].what_code.code == code


def test_air_lost_during_an_event_is_its_first_cause():
    gas = [0.7] * 90 + [1.0] * 10 + [1.5] * 20 + [0.7] * 20
    (network,) = networks_of(SITE, frames_of(SITE, AIR=step(2.1, 1.4), RETURN=gas))
    assert kinds(network.causes) == ["air_loss"]


def test_an_anemometer_whose_fall_the_gas_did_not_answer_is_no_cause():
    frames = frames_of(SITE, AIR=[2.1] * 60 + [1.4] * 80, RETURN=step(0.7, 1.0))
    assert kinds(networks_of(SITE, frames)[0].causes) == ["unknown"]


@pytest.mark.parametrize("subsystem", ["environment", "ventilation", "drainage", "operation"])
def test_a_thermometer_is_never_a_cause_or_a_link(subsystem):
    site = small_site(interval_s=60, sensors=sensors_with(CUTTER={"subsystem": subsystem, "unit": "°C"}))
    networks = networks_of(site, working_face(site=site))
    assert len(networks) > 10
    assert {(*kinds(it.causes), *it.edges) for it in networks} == {("unknown",)}


def test_cutting_is_named_until_it_is_shifted():
    true, shifted = (networks_of(SITE, working_face(shift_minutes=minutes)) for minutes in (0, 420))
    assert {it.causes[0].kind for it in true} == {"cutting"} and not true[-1].causes[0].tentative
    assert any(it.edges for it in true) and not any(it.edges for it in shifted)
    assert np.mean(["cutting" in kinds(it.causes) for it in shifted]) <= 0.1


@pytest.mark.parametrize("stage", [RiskScorer, DependencyAnalyzer])
def test_the_contract_holds_past_the_length_of_the_history_and_the_state_stops_growing(stage):
    stage = stage(Setup(SITE))
    check_contract(stage, [working_face()], np.linspace(0, 1, 23).tolist(), tolerance=1e-7)
    state, sizes = stage.start(), []
    for frames in cut([working_face(9000)], np.linspace(0, 1, 7).tolist()):
        stage.step(state, frames)
        sizes.append(len(dump_state(stage, state)))
    assert sizes[-1] < 1.3 * sizes[1]


def test_the_pattern_never_calls_air_normal_that_was_not_measured():
    frames = working_face()
    networks = networks_of(SITE, frames)[:3]
    assert cause_pattern(networks, 3) == "3 of 3 events followed cutting; the air was normal."
    assert cause_pattern([*networks[:2], replace(networks[2], causes=(), air_measured=False)], 3) == (
        "2 of 3 events followed cutting and 1 has not been analysed; the air was normal in the 2 where it is known."
    )
    blind = frames_of(SITE, AIR=[np.nan] * 140, RETURN=step(0.7, 1.0))
    assert cause_pattern(networks_of(SITE, blind), 1) == (
        "The event had no cause that stands out; there was no measure of the air to go by."
    )


def test_the_shift_test_does_not_depend_on_blocks_and_tells_cutting_from_chance():
    frames = working_face(3000)
    table = shift_test([frames], SITE)
    assert table == shift_test(cut([frames], np.linspace(0, 1, 30).tolist()), SITE)
    name, named, _, _, shifted = table.rows[0]
    assert (name, named) == ("Cutting", 1) and shifted <= 0.05
    assert "cutting 100%, shifted" in shift_test_sentence(table)
    assert "needs" in shift_test_sentence(shift_test([take(frames, slice(200))], SITE))


@cache
def longwall():
    site = load_site(REAL_DATA / "longwall-30s/site.yaml")
    return site, join(list(open_export(REAL_DATA / "longwall-30s/readings.csv", site).blocks()))


@needs_real_data
@pytest.mark.parametrize("hours", [7, 24])
@pytest.mark.parametrize("names", [{"PD"}, {"AS038", "PG072"}, {"BA13"}, {"MM31"}], ids=min)
def test_shifted_sensors_of_the_longwall_are_seldom_named_or_linked(names, hours):
    site, frames = longwall()
    values, rows = frames.values.copy(), [site.rows[name] for name in names]
    values[rows] = np.roll(values[rows], hours * 120, axis=1)
    said = [
        {*(cause.sensor for cause in it.causes), *(name for edge in it.edges for name in (edge.source, edge.target))}
        for it in networks_of(site, replace(frames, values=values))
    ]
    assert np.mean([bool(names & sensors) for sensors in said]) <= 0.1


@needs_real_data
def test_the_longwalls_report_opens_with_cutting_and_every_event_has_a_row(tmp_path):
    findings = analyze(REAL_DATA / "longwall-30s/readings.csv", Setup(longwall()[0]), tmp_path, forecast=False)
    header, *rows = csv.reader((tmp_path / "causes.csv").read_text("utf-8-sig").splitlines())
    assert header == ["event_id", "rank", "cause", "sensor"]
    first = {event_id: (cause, sensor) for event_id, rank, cause, sensor in rows if rank == "1"}
    assert list(first) == [event.event_id for event in findings.events]
    assert list(first.values()).count(("cutting", "PD")) >= 0.75 * len(first)
    assert first["longwall-30s-20200106T131300Z"] == ("meter", "MM116")
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "of 33 events followed cutting" in report and "the air was normal" in report
    assert not any(word in report for word in ("Betweenness", "Hₜ", "Share of the risk"))


@needs_real_data
def test_the_real_loss_of_air_of_26_april_2014_explains_the_event_and_the_meter_that_is_no_target(tmp_path):
    site = load_site(REAL_DATA / "silesia-2014/site.yaml")
    findings = analyze(REAL_DATA / "silesia-2014/fragments-1hz.csv", Setup(site), tmp_path, forecast=False)
    start_ms = 1_398_510_300_000  # 13:05 in Warsaw

    def first_of(found):
        return next(it for it in found if start_ms <= it.start_ms < start_ms + 900_000)

    event, row = first_of(findings.events), first_of(it for it in findings.exceedances if it.sensor == "MM261")
    for causes in (findings.networks[event.event_id].causes, findings.exceedance_causes[row.exceedance_id]):
        assert (causes[0].kind, causes[0].sensor) == ("air_loss", "AN422")
    assert "Why gas rose at meters that are no target" in (tmp_path / "report.html").read_text("utf-8")
