"""Paths to the target (equations 28 to 34) and the importance of nodes."""

import heapq
from collections.abc import Collection, Iterator, Sequence

import networkx as nx

from firedamp.schemas.networks import Edge, Node, Path

_OUT_SHARE, _IN_SHARE, _BETWEENNESS_SHARE = 0.4, 0.3, 0.3
_MAX_PATHS_TRIED = 200_000  # far above what 28 fully connected sensors need


class DependencyGraph:
    def __init__(self, edges: Sequence[Edge]) -> None:
        self._graph: nx.DiGraph[str] = nx.DiGraph()
        self._graph.add_edges_from((edge.source, edge.target) for edge in edges)
        # The search for paths and the sums use these plain lists, which are quicker than networkx's views.
        self._into: dict[str, list[Edge]] = {name: [] for name in self._graph}
        self._out_strength = dict.fromkeys(self._into, 0.0)
        for edge in edges:
            self._into[edge.target].append(edge)
            self._out_strength[edge.source] += edge.weight

    def nodes(self) -> tuple[Node, ...]:
        nodes = []
        for name, betweenness in nx.betweenness_centrality(self._graph).items():
            outgoing, incoming = self._out_strength[name], sum((edge.weight for edge in self._into[name]), 0.0)
            importance = _OUT_SHARE * outgoing + _IN_SHARE * incoming + _BETWEENNESS_SHARE * betweenness
            nodes.append(Node(name, outgoing, incoming, betweenness, importance))
        return tuple(sorted(nodes, key=lambda node: (-round(node.importance, 9), node.sensor)))

    def paths(self, targets: Sequence[str], max_sensors: int, outside: Collection[str]) -> tuple[Path, ...]:
        """The best of each length, since the best of all is always one edge, and the best that starts in `outside`."""
        targets = [target for target in targets if target in self._into]
        wants_outside = any(name in outside for it in targets for name in self._leading_to(it, max_sensors - 1))
        lengths_wanted, found = set(range(2, max_sensors + 1)), []
        for sensors, score, lag_s in self._best_first(targets, max_sensors):
            if len(sensors) in lengths_wanted:
                lengths_wanted.remove(len(sensors))
                found.append(Path("best", sensors, score, lag_s))
            if wants_outside and sensors[0] in outside:
                wants_outside = False
                found.append(Path("outside", sensors, score, lag_s))
            if not lengths_wanted and not wants_outside:
                break
        return tuple(found)

    def _leading_to(self, target: str, max_edges: int) -> set[str]:
        reached = nearest = {target}
        for _ in range(max_edges):
            nearest = {edge.source for name in nearest for edge in self._into[name]} - reached
            reached = reached | nearest
        return reached - {target}

    def _best_first(self, targets: Sequence[str], max_sensors: int) -> Iterator[tuple[tuple[str, ...], float, float]]:
        """Simple paths by falling score. No weight is above 1, so growing a path backwards never improves it."""
        queue: list[tuple[float, tuple[str, ...], float]] = [(-1.0, (target,), 0.0) for target in sorted(targets)]
        for _ in range(_MAX_PATHS_TRIED):
            if not queue:
                return
            negated_score, sensors, lag_s = heapq.heappop(queue)
            if len(sensors) > 1:
                yield sensors, -negated_score, lag_s
            if len(sensors) < max_sensors:
                for edge in self._into[sensors[0]]:
                    if edge.source not in sensors:
                        longer = (negated_score * edge.weight, (edge.source, *sensors), lag_s + edge.lag_s)
                        heapq.heappush(queue, longer)
