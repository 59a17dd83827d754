"""What the dependency analyzer finds for one event. Edges are associations in time, not proof of cause."""

from typing import Literal

import msgspec

from firedamp.schemas.base import Floats, Ints, Message
from firedamp.schemas.causes import Cause, CauseTrace
from firedamp.schemas.risk import Contribution


class Edge(msgspec.Struct, frozen=True):
    source: str
    target: str
    rho: float
    lag: int  # frames
    lag_s: float
    weight: float


class Path(msgspec.Struct, frozen=True):
    """`best` has the top score among paths of its length; `outside` is the best from outside the methane subsystem."""

    kind: Literal["best", "outside"]
    sensors: tuple[str, ...]
    score: float
    lag_s: float


class Node(msgspec.Struct, frozen=True):
    sensor: str
    out_strength: float
    in_strength: float
    betweenness: float
    importance: float


class BuildUp(msgspec.Struct, frozen=True):
    """The event's window, thinned for a chart so that extremes survive."""

    times_ms: Ints
    risk: Floats
    sensors: tuple[str, ...]  # the targets that reached a limit, then the contributors and the sensors on paths
    values: Floats  # (sensors, points)
    causes: tuple[CauseTrace, ...] = ()


class Network(Message, frozen=True, kw_only=True):
    event_id: str
    start_ms: int  # of the event
    target: str  # the first to reach its limit
    window_start_ms: int
    window_end_ms: int
    # The shares of the window's two margins that were observed.
    coverage_before: float
    coverage_after: float
    stage_s: tuple[float, ...]  # time that the window spent in risk stages 0 to 3
    edges: tuple[Edge, ...]
    paths: tuple[Path, ...]  # highest score first
    nodes: tuple[Node, ...]  # most important first
    contributors: tuple[Contribution, ...]  # just before the start, largest first
    # The abnormal sensors at evenly spaced moments of each phase, from which H_t is counted.
    active_early: tuple[tuple[str, ...], ...]
    active_before_peak: tuple[tuple[str, ...], ...]
    build_up: BuildUp
    causes: tuple[Cause, ...] = ()  # empty only if a release up to 0.2.0 made the network
    air_measured: bool = False  # so that a loss of air would have been among the causes
