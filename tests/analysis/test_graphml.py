import networkx as nx
import pytest
from msgspec.structs import asdict, replace

from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup
from firedamp.schemas.networks import Edge, Network
from firedamp_dependency_analyzer.graph import DependencyGraph
from firedamp_dependency_analyzer.stage import DependencyAnalyzer
from firedamp_reporting_api.graphml import to_graphml
from tests.support.mines import rough_frames, small_site


@pytest.fixture(scope="module")
def network():
    site = small_site(network={"shift_test": False})
    outputs = run_offline([rough_frames(site, 3, 3000)], [DependencyAnalyzer(Setup(site))])
    return max((it for it in outputs if isinstance(it, Network)), key=lambda it: len(it.edges))


def test_networkx_reads_back_every_figure_exactly(network):
    graph = nx.parse_graphml(to_graphml(network))
    assert graph.is_directed()
    assert (graph.graph["event_id"], graph.graph["target"]) == (network.event_id, network.target)
    assert [{"sensor": name, **data} for name, data in graph.nodes.items()] == list(map(asdict, network.nodes))
    assert {Edge(*ends, **data) for ends, data in graph.edges.items()} == set(network.edges) != set()


@pytest.mark.parametrize(("name", "read"), [("<a b='&\"'> {0} 甲烷\n", None), ("bell\x07", "bell\\x07")])
def test_a_sensors_name_stays_text(network, name, read):
    edges = (Edge("AIR", name, 0.5, 1, 10.0, 0.4),)
    graph = nx.parse_graphml(
        to_graphml(replace(network, target=name, edges=edges, nodes=DependencyGraph(edges).nodes()))
    )
    assert list(graph.edges) == [("AIR", read or name)]
    assert graph.graph["target"] == (read or name)


def test_betweenness_is_the_share_of_other_pairs_whose_shortest_paths_cross_a_sensor():
    edges = [Edge(source, target, 0.5, 0, 0.0, 0.5) for source, target in ("AB", "AC", "BD", "CD", "DE")]
    found = {node.sensor: node.betweenness for node in DependencyGraph(edges).nodes()}
    assert found == pytest.approx({"A": 0, "B": 1 / 12, "C": 1 / 12, "D": 3 / 12, "E": 0})
