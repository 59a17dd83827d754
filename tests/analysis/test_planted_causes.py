import pytest

from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup
from firedamp.schemas.networks import Network
from firedamp_dependency_analyzer.stage import DependencyAnalyzer
from firedamp_lab.simulator import Disturbance, simulate
from firedamp_lab.simulator.mine import STATIONS
from firedamp_presentation.recurrence import find_recurrence
from tests.support.contract import only

AT_S = 8 * 3600


def explain(seed, *plan, days=0.6):
    simulation = simulate(days, seed, plan=plan)
    networks = only(Network, run_offline(simulation.blocks(), [DependencyAnalyzer(Setup(simulation.site))]))
    return simulation, networks


@pytest.mark.parametrize("seed", [11, 12, 13])
@pytest.mark.parametrize(
    ("planted", "subsystem"),
    [
        (Disturbance("cutting", AT_S, 900, 4.5), "operation"),
        (Disturbance("ventilation_fault", AT_S, 900, 0.8), "ventilation"),
        (Disturbance("drainage_fault", AT_S, 2400, 1.5), "drainage"),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_the_path_starts_at_the_planted_cause(planted, subsystem, seed):
    simulation, networks = explain(seed, planted)
    assert simulation.events[0].cause == planted.kind
    (path,) = [path for path in networks[0].paths if path.kind == "outside"]
    assert simulation.site.sensors[path.sensors[0]].subsystem == subsystem
    assert subsystem in [simulation.site.sensors[part.sensor].subsystem for part in networks[0].contributors]


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_falling_pressure_shows_among_the_contributors(seed):
    simulation, networks = explain(seed, Disturbance("pressure_fall", AT_S, 3 * 3600, 16))
    assert simulation.events[0].cause == "pressure_fall"
    assert {"BA1713", "BA1723"} & {part.sensor for part in networks[0].contributors}


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_lags_are_the_travel_times_of_the_gas(seed):
    _, (network,) = explain(seed, Disturbance("outburst", AT_S, 60, 1.5))
    lags_s = {(edge.source, edge.target): edge.lag_s for edge in network.edges}
    for source, target in [("MM262", "MM263"), ("MM263", "MM264"), ("MM264", "MM256"), ("MM263", "MM256")]:
        assert lags_s[source, target] == pytest.approx(STATIONS[target].delay_s - STATIONS[source].delay_s, abs=10)
        assert (target, source) not in lags_s


def test_a_cause_that_keeps_coming_back_is_found_across_events():
    runs = [Disturbance("cutting", AT_S + 7200 * turn, 700, 5) for turn in range(5)]
    simulation, networks = explain(14, *runs, days=0.8)
    recurrence = find_recurrence(networks, 10)
    assert recurrence.events == recurrence.edges[0].events == 5
    assert "operation" in {simulation.site.sensors[it.sensor].subsystem for it in recurrence.critical}
    assert recurrence.activation_early[0] > recurrence.activation_before_peak[0] == 0
