import numpy as np
import pytest

from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join
from firedamp.schemas.detections import Event
from firedamp.schemas.networks import Network
from firedamp.schemas.risk import Risk
from firedamp.site import load_site
from firedamp_dependency_analyzer.stage import DependencyAnalyzer
from firedamp_event_detector.stage import EventDetector
from firedamp_ingest.files import open_export
from firedamp_risk_scorer.stage import RiskScorer
from tests.analysis import paper_reference as reference
from tests.support.contract import only, run
from tests.support.mines import REAL_DATA, needs_real_data, rough_frames, small_site


def check_against_reference(site, frames):
    times_s = (frames.times_ms / 1000).tolist()
    series = dict(zip(site.names, frames.values.tolist(), strict=True))
    scores, risk, stage, trigger = reference.score(site, times_s, series)
    ours = join(only(Risk, run(RiskScorer(Setup(site)), [frames])))
    np.testing.assert_allclose(ours.risk, np.array(risk, float), rtol=1e-9, atol=1e-9)
    assert ours.stage.tolist() == [-1 if value is None else value for value in stage]
    assert ours.trigger.tolist() == trigger

    expected = reference.events(site, times_s, series)
    events = [event for event in only(Event, run(EventDetector(Setup(site)), [frames])) if not event.ongoing]
    assert [(it.start_ms / 1000, it.end_ms / 1000, it.severity, it.peak) for it in events] == [
        (it["start"], it["end"], it["severity"], it["peak"]) for it in expected
    ]

    networks = only(Network, run(DependencyAnalyzer(Setup(site)), [frames]))
    for event, network in zip(expected, networks, strict=True):
        edges = reference.edges(event, times_s, scores)
        assert {(it.source, it.target): (it.rho, it.lag, it.weight) for it in network.edges} == {
            ends: pytest.approx(edge, abs=1e-8) for ends, edge in edges.items()
        }
        best = {len(path.sensors): path.score for path in network.paths if path.kind == "best"}
        assert best == pytest.approx(reference.best_path_scores(event, edges, site.names))
        for node in network.nodes:
            out = sum(edge[2] for ends, edge in edges.items() if ends[0] == node.sensor)
            into = sum(edge[2] for ends, edge in edges.items() if ends[1] == node.sensor)
            assert node.importance == pytest.approx(0.4 * out + 0.3 * into + 0.3 * node.betweenness)
    assert any(network.edges for network in networks)


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_the_preset_equals_plain_loops(seed):
    site = small_site(preset="paper")
    check_against_reference(site, rough_frames(site, seed, count=900))


@needs_real_data
def test_the_preset_equals_plain_loops_on_a_real_longwall():
    site = load_site(REAL_DATA / "longwall-30s" / "site.yaml", preset="paper")
    check_against_reference(site, join(list(open_export(REAL_DATA / "longwall-30s" / "readings.csv", site).blocks())))
