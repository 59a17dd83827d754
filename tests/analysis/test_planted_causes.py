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
    ("planted", "cause"),
    [
        (Disturbance("cutting", AT_S, 900, 4.5), "cutting"),
        (Disturbance("ventilation_fault", AT_S, 900, 0.8), "air_loss"),
        (Disturbance("drainage_fault", AT_S, 2400, 1.5), "drainage_loss"),
        (Disturbance("pressure_fall", AT_S, 3 * 3600, 16), "pressure_fall"),
        (Disturbance("outburst", AT_S, 60, 1.5), "gas_upstream"),
        (Disturbance("gas_test", AT_S, 90, 2.2, "MM264"), "meter"),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_the_first_cause_is_the_planted_one(planted, cause, seed):
    simulation, networks = explain(seed, planted)
    assert simulation.events[0].cause == planted.kind
    assert networks[0].causes[0].kind == cause
    site = simulation.site
    for edge in networks[0].edges:
        assert site.sensors[edge.source].unit not in ("°C", "%RH")
        assert edge.target not in site.upstream_of(edge.source)


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_lags_are_the_travel_times_of_the_gas(seed):
    outbursts = (Disturbance("outburst", at_s, 60, 1.5) for at_s in (AT_S - 11_000, AT_S - 4000, AT_S))
    _, (*_, network) = explain(seed, *outbursts)
    lags_s = {(edge.source, edge.target): edge.lag_s for edge in network.edges}
    for source, target in [("MM262", "MM263"), ("MM263", "MM264"), ("MM264", "MM256"), ("MM263", "MM256")]:
        assert lags_s[source, target] == pytest.approx(STATIONS[target].delay_s - STATIONS[source].delay_s, abs=10)
        assert (target, source) not in lags_s


def test_a_cause_that_keeps_coming_back_is_found_across_events():
    runs = [Disturbance("cutting", AT_S + 7200 * turn, 700, 5) for turn in range(5)]
    simulation, networks = explain(14, *runs, days=0.8)
    recurrence = find_recurrence(networks, 10)
    assert recurrence.pattern == "5 of 5 events followed cutting; the air was normal."
    assert recurrence.events == recurrence.edges[0].events == 5
    assert "operation" in {simulation.site.sensors[it.sensor].subsystem for it in recurrence.critical}
    assert recurrence.activation_early[0] > recurrence.activation_before_peak[0] == 0
