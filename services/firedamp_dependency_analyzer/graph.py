"""Paths to the target (equations 28 to 34) and the importance of nodes."""

import heapq
from collections.abc import Collection, Iterator, Sequence

import networkx as nx

from firedamp.schemas.networks import Edge, Node, Path

_OUT_SHARE, _IN_SHARE, _BETWEENNESS_SHARE = 0.4, 0.3, 0.3
_MAX_PATHS_TRIED = 200_000  # far above what 28 fully connected sensors need


class Graph:
    def __init__(self, edges: Sequence[Edge]) -> None:
        self._graph: nx.DiGraph[str] = nx.DiGraph()
        self._graph.add_edges_from((it.source, it.target, {"weight": it.weight, "lag_s": it.lag_s}) for it in edges)

    def nodes(self) -> tuple[Node, ...]:
        outgoing, incoming = self._graph.out_degree(weight="weight"), self._graph.in_degree(weight="weight")
        nodes = [
            Node(
                sensor=name,
                out_strength=float(outgoing[name]),
                in_strength=float(incoming[name]),
                betweenness=between,
                importance=_OUT_SHARE * outgoing[name] + _IN_SHARE * incoming[name] + _BETWEENNESS_SHARE * between,
            )
            for name, between in nx.betweenness_centrality(self._graph).items()
        ]
        return tuple(sorted(nodes, key=lambda node: (-round(node.importance, 9), node.sensor)))

    def paths(self, targets: Sequence[str], max_sensors: int, outside: Collection[str]) -> tuple[Path, ...]:
        """The best of each length, since the best of all is always one edge, and the best that starts in `outside`."""
        targets = [target for target in targets if target in self._graph]
        wants_outside = any(
            name in outside
            for target in targets
            for name in nx.single_target_shortest_path(self._graph, target, cutoff=max_sensors - 1)
            if name != target
        )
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
                for source, edge in self._graph.pred[sensors[0]].items():
                    if source not in sensors:
                        longer = (negated_score * edge["weight"], (source, *sensors), lag_s + edge["lag_s"])
                        heapq.heappush(queue, longer)
