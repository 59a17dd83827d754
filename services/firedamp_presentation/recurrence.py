"""What recurs across events: causes, network statistics, paths, edges, critical variables and their activation H_t."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median

import msgspec

from firedamp.schemas.networks import Edge, Network, Node, Path
from firedamp_presentation.causes import cause_pattern, describe_pattern
from firedamp_presentation.language import use_language

_TOP = 20


class CriticalVariable(msgspec.Struct, frozen=True):
    """Means are over the events in whose network the sensor appears; `frequency` is their share of all events."""

    sensor: str
    mean_importance: float
    median_importance: float
    max_importance: float
    out_strength: float
    in_strength: float
    betweenness: float
    frequency: float


class RecurrentPath(msgspec.Struct, frozen=True):
    sensors: tuple[str, ...]
    events: int
    mean_score: float
    median_lag_s: float


class RecurrentEdge(msgspec.Struct, frozen=True):
    source: str
    target: str
    events: int
    mean_weight: float
    median_lag_s: float


class NetworkStatistics(msgspec.Struct, frozen=True):
    """Over the events whose network has an edge."""

    networks: int
    unique_nodes: int
    mean_edges: float
    median_edges: float
    density: float
    mean_weight: float
    median_weight: float


class Recurrence(msgspec.Struct, frozen=True):
    events: int
    statistics: NetworkStatistics | None
    critical: tuple[CriticalVariable, ...]
    paths: tuple[RecurrentPath, ...]
    edges: tuple[RecurrentEdge, ...]
    contributors: tuple[tuple[str, int], ...]  # how many events each sensor was among the three largest in
    # The share of moments at which H_t = 0, 1, 2 ... critical variables were abnormal.
    activation_early: tuple[float, ...]
    activation_before_peak: tuple[float, ...]
    causes: tuple[tuple[str, int], ...]  # of how many events each kind was the main cause
    pattern: str  # the same as an English sentence
    air_measured: int = 0  # in how many events

    @property
    def pattern_for_reader(self) -> str:
        return describe_pattern(dict(self.causes), self.events, self.air_measured)


def find_recurrence(networks: Sequence[Network], critical_count: int) -> Recurrence:
    critical = _critical_variables(networks)[:critical_count]
    names = {variable.sensor for variable in critical}
    contributors = Counter(part.sensor for network in networks for part in network.contributors[:3])
    with use_language("en"):
        pattern = cause_pattern(networks, len(networks))
    return Recurrence(
        events=len(networks),
        statistics=_statistics([network for network in networks if network.edges]),
        critical=critical,
        paths=_paths(networks),
        edges=_edges(networks),
        contributors=tuple(contributors.most_common(_TOP)),
        activation_early=_activation((moment for it in networks for moment in it.active_early), names),
        activation_before_peak=_activation((moment for it in networks for moment in it.active_before_peak), names),
        causes=tuple(Counter(it.causes[0].kind for it in networks if it.causes).most_common()),
        pattern=pattern,
        air_measured=sum(network.air_measured for network in networks),
    )


def _statistics(networks: Sequence[Network]) -> NetworkStatistics | None:
    if not networks:
        return None
    nodes = len({node.sensor for network in networks for node in network.nodes})
    counts = [len(network.edges) for network in networks]
    weights = [edge.weight for network in networks for edge in network.edges]
    density = fmean(counts) / (nodes * (nodes - 1))
    return NetworkStatistics(
        len(networks), nodes, fmean(counts), median(counts), density, fmean(weights), median(weights)
    )


def _critical_variables(networks: Sequence[Network]) -> tuple[CriticalVariable, ...]:
    by_sensor: dict[str, list[Node]] = defaultdict(list)
    for network in networks:
        for node in network.nodes:
            by_sensor[node.sensor].append(node)
    variables = [
        CriticalVariable(
            sensor=sensor,
            mean_importance=fmean(importances := [node.importance for node in nodes]),
            median_importance=median(importances),
            max_importance=max(importances),
            out_strength=fmean([node.out_strength for node in nodes]),
            in_strength=fmean([node.in_strength for node in nodes]),
            betweenness=fmean([node.betweenness for node in nodes]),
            frequency=len(nodes) / len(networks),
        )
        for sensor, nodes in by_sensor.items()
    ]
    # By the mean alone, a sensor that was involved once could outrank those that always are.
    return tuple(sorted(variables, key=lambda it: (-it.mean_importance * it.frequency, it.sensor)))


def _paths(networks: Sequence[Network]) -> tuple[RecurrentPath, ...]:
    by_sensors: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for network in networks:
        for sensors, path in {path.sensors: path for path in network.paths}.items():
            by_sensors[sensors].append(path)
    return tuple(
        RecurrentPath(sensors, len(paths), fmean([it.score for it in paths]), median(it.lag_s for it in paths))
        for sensors, paths in sorted(by_sensors.items(), key=lambda item: (-len(item[1]), item[0]))[:_TOP]
    )


def _edges(networks: Sequence[Network]) -> tuple[RecurrentEdge, ...]:
    by_ends: dict[tuple[str, str], list[Edge]] = defaultdict(list)
    for network in networks:
        for edge in network.edges:
            by_ends[edge.source, edge.target].append(edge)
    return tuple(
        RecurrentEdge(*ends, len(edges), fmean([it.weight for it in edges]), median(it.lag_s for it in edges))
        for ends, edges in sorted(by_ends.items(), key=lambda item: (-len(item[1]), item[0]))[:_TOP]
    )


def _activation(moments: Iterable[tuple[str, ...]], critical: set[str]) -> tuple[float, ...]:
    counts = Counter(len(critical.intersection(active)) for active in moments)
    return tuple(counts[count] / counts.total() for count in range(len(critical) + 1)) if counts else ()
