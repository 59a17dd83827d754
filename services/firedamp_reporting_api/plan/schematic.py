"""A drawing of a site's `airflow`, for when it has no picture.

Sensors stand in steps along the air's way, and parallel airways in lanes. The steps run to the right, turn, and run
back below, as the air does around a longwall. An airway that skips steps keeps a lane free in each of them, so it never
passes behind a sensor that is not on it.
"""

from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache
from itertools import accumulate, pairwise
from math import ceil
from typing import NamedTuple

import networkx as nx

MOST_COLUMNS = 6
_TURN_COLUMNS = 0.3  # the room for turning, at each side

_XY = tuple[float, float]
_Airflow = tuple[tuple[str, ...], ...]


class Schematic(NamedTuple):
    """Positions are shares of the width and the height."""

    columns: int
    rows: int
    sensors: dict[str, _XY]
    airways: list[list[_XY]]  # each from one sensor to the next, in the air's direction


@lru_cache(maxsize=256)
def draw_schematic(airflow: _Airflow) -> Schematic | None:
    links = list(dict.fromkeys(link for chain in airflow for link in pairwise(chain) if link[0] != link[1]))
    names = list(dict.fromkeys(name for chain in airflow for name in chain))
    if not names:
        return None
    steps: dict[Hashable, int] = dict(_steps(names, links).items())
    routes: list[list[Hashable]] = []
    for link in links:
        first, last = (steps[name] for name in link)
        way = 1 if first < last else -1
        passed = {(link, step): step for step in range(first + way, last, way)}
        steps.update(passed.items())
        routes.append([link[0], *passed, link[1]])
    grid = _Grid(steps, _lanes(steps, routes))
    airways = [
        [*(xy for one, other in pairwise(route) for xy in (grid.xy(one), *grid.turn(one, other))), grid.xy(route[-1])]
        for route in routes
    ]
    return Schematic(grid.columns, grid.rows, {name: grid.xy(name) for name in names}, airways)


def _steps(names: list[str], links: list[tuple[str, str]]) -> dict[str, int]:
    """Each sensor comes after all that are upstream of it. Where air recirculates, one link leads back."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(names)
    graph.add_edges_from(links)
    steps: dict[str, int] = {}
    for name in reversed(list(nx.dfs_postorder_nodes(graph))):
        steps[name] = max((steps[before] + 1 for before in graph.predecessors(name) if before in steps), default=0)
    return {name: steps[name] for name in names}


def _lanes(steps: dict[Hashable, int], routes: list[list[Hashable]]) -> dict[Hashable, int]:
    """An airway keeps its lane where it can. The first chain of the site file has the first choice."""
    earlier = defaultdict(list)
    for route in routes:
        for one, other in pairwise(sorted(route, key=steps.__getitem__)):
            earlier[other].append(one)
    lanes: dict[Hashable, int] = {}
    taken: set[tuple[int, int]] = set()
    for node in sorted(steps, key=steps.__getitem__):
        lane = min((lanes[before] for before in earlier[node]), default=0)
        while (steps[node], lane) in taken:
            lane += 1
        taken.add((steps[node], lane))
        lanes[node] = lane
    return lanes


class _Grid:
    """Folds the steps into bands. Every second band is mirrored, so that parallel airways do not cross as they turn."""

    def __init__(self, steps: dict[Hashable, int], lanes: dict[Hashable, int]) -> None:
        self._steps, self._lanes = steps, lanes
        count = max(steps.values()) + 1
        bands = ceil(count / MOST_COLUMNS)
        self.columns = ceil(count / bands)
        self._heights = [0] * bands
        for node, step in steps.items():
            self._heights[step // self.columns] = max(self._heights[step // self.columns], lanes[node] + 1)
        *self._tops, self.rows = accumulate(self._heights, initial=0)
        self._margins = _TURN_COLUMNS * (bands > 2), _TURN_COLUMNS * (bands > 1)

    def xy(self, node: Hashable) -> _XY:
        band, column = divmod(self._steps[node], self.columns)
        lane = self._lanes[node]
        if band % 2:
            column, lane = self.columns - 1 - column, self._heights[band] - 1 - lane
        return self._x(column + 0.5), (self._tops[band] + lane + 0.5) / self.rows

    def turn(self, one: Hashable, other: Hashable) -> list[_XY]:
        """The corners between two neighbours in different bands."""
        upper, lower = sorted((one, other), key=self._steps.__getitem__)
        band = self._steps[upper] // self.columns
        if band == self._steps[lower] // self.columns:
            return []
        inward = (self._lanes[upper] + self._lanes[lower]) / (2 * max(self._heights[band : band + 2]))
        out = _TURN_COLUMNS * (0.1 + inward if band % 2 else 0.4 - inward)
        x = self._x(-out * 0.7 if band % 2 else self.columns + out)
        return [(x, self.xy(one)[1]), (x, self.xy(other)[1])]

    def _x(self, column: float) -> float:
        return (self._margins[0] + column) / (self.columns + sum(self._margins))
