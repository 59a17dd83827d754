"""The paper's dependency networks, and how much they depend on their settings: its Tables 8, 9 and 11."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import msgspec

from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.detections import Event
from firedamp.schemas.frames import Frames
from firedamp.schemas.networks import Network
from firedamp.site import Site
from firedamp.site.model import MAX_SENSORS
from firedamp_dependency_analyzer.stage import DependencyAnalyzer
from firedamp_lab.evaluation.tables import Column, ResultTable
from firedamp_presentation.recurrence import Recurrence, find_recurrence

AS_PRINTED = "As printed"
_NETWORK_CHANGES: dict[str, dict[str, Any]] = {
    AS_PRINTED: {},
    "Lags up to 3": {"max_lag_steps": 3},
    "Lags up to 8": {"max_lag_steps": 8},
    "θ = 0.10": {"min_rho": 0.10},
    "θ = 0.30": {"min_rho": 0.30},
    "β = 0.10": {"lag_penalty_per_step": 0.10},
    "β = 0.30": {"lag_penalty_per_step": 0.30},
}
_DEPTH_CHANGES = {f"Paths of up to {depth} sensors": {"max_path_sensors": depth} for depth in (3, 5)}
SETTING = Column("setting", "Setting")


def network_tables(blocks: Iterable[Frames], paper: Site, events: Sequence[Event], scratch: Path) -> list[ResultTable]:
    found, dominant = {}, {}
    for name, path in _write_networks(blocks, paper, events, scratch).items():
        with path.open("rb") as lines:
            networks = [decode(line, Network) for line in lines]
        found[name] = _recurrence(networks)
        dominant[name] = [it for it, _ in Counter(it.paths[0].sensors for it in networks if it.paths).most_common()]
        del networks
    printed = found[AS_PRINTED]
    return [_statistics(printed), _critical(printed), _network_sensitivity(found), _depth_sensitivity(dominant, found)]


def _write_networks(blocks: Iterable[Frames], paper: Site, events: Sequence[Event], scratch: Path) -> dict[str, Path]:
    """A file for each setting, so that only one setting's networks are in memory at a time."""
    settings = _NETWORK_CHANGES | _DEPTH_CHANGES
    sites = [paper.model_copy(update={"network": paper.network.model_copy(update=it)}) for it in settings.values()]
    paths = {name: scratch / f"networks-{number}" for number, name in enumerate(settings)}
    wanted = {event.event_id for event in events}
    outputs = run_offline(blocks, [DependencyAnalyzer(Setup(sites[0]), sites[1:])])
    networks = (it for it in outputs if isinstance(it, Network) and it.event_id in wanted)
    for network, path in zip(networks, cycle(paths.values())):
        with path.open("ab") as file:
            file.write(encode(network) + b"\n")
    return paths


def _recurrence(networks: list[Network]) -> Recurrence:
    """The paper ranks by mean importance, however seldom a sensor appears."""
    found = find_recurrence(networks, MAX_SENSORS)
    ranked = sorted(found.critical, key=lambda variable: -variable.mean_importance)
    return msgspec.structs.replace(found, critical=tuple(ranked[:10]))


def _statistics(printed: Recurrence) -> ResultTable:
    columns = [
        Column("networks", "Networks with an edge", ",d"),
        Column("unique_nodes", "Sensors in them", "d"),
        Column("mean_edges", "Mean edges", ".1f"),
        Column("median_edges", "Median edges", "g"),
        Column("density", "Density", ".3f"),
        Column("mean_weight", "Mean weight", ".3f"),
        Column("median_weight", "Median weight", ".3f"),
    ]
    rows = [msgspec.structs.astuple(printed.statistics)] if printed.statistics else []
    return ResultTable("paper-table-8", "Table 8. Dependency networks", columns, rows)


def _critical(printed: Recurrence) -> ResultTable:
    figures = ("mean_importance", "median_importance", "max_importance", "out_strength", "in_strength", "betweenness")
    columns = [Column(key, key.replace("_", " "), ".3f") for key in (*figures, "frequency")]
    rows = [msgspec.structs.astuple(variable) for variable in printed.critical]
    return ResultTable("paper-table-9", "Table 9. Critical variables", [Column("sensor", "Sensor"), *columns], rows)


def _network_sensitivity(found: dict[str, Recurrence]) -> ResultTable:
    ranked = {name: [variable.sensor for variable in it.critical] for name, it in found.items()}
    rows = [
        (name, it.mean_edges, it.median_edges, *(_overlap(ranked[AS_PRINTED], ranked[name], top) for top in (5, 10)))
        for name in _NETWORK_CHANGES
        if (it := found[name].statistics)
    ]
    columns = [
        SETTING,
        Column("mean_edges", "Mean edges", ".1f"),
        Column("median_edges", "Median edges", "g"),
        Column("top_5_overlap", "Top 5 overlap", ".2f"),
        Column("top_10_overlap", "Top 10 overlap", ".2f"),
    ]
    note = "Overlap is the share of Table 9’s leading sensors that still lead."
    return ResultTable("paper-table-11", "Table 11. Other network settings", columns, rows, note)


def _depth_sensitivity(dominant: dict[str, list[tuple[str, ...]]], found: dict[str, Recurrence]) -> ResultTable:
    def reported(name: str) -> list[tuple[str, ...]]:
        return [path.sensors for path in found[name].paths]

    rows = [
        (name, _overlap(dominant[AS_PRINTED], dominant[name], 5), _overlap(reported(AS_PRINTED), reported(name), 5))
        for name in _DEPTH_CHANGES
    ]
    columns = [
        SETTING,
        Column("dominant_overlap", "Top 5 overlap, best path", ".2f"),
        Column("reported_overlap", "Top 5 overlap, best of each length", ".2f"),
    ]
    note = "Against paths of up to 4. The best path is always a single edge, so the paper’s overlap can only be 1."
    return ResultTable("paper-path-depth", "Section 4.6.2. Other path depths", columns, rows, note)


def _overlap(printed: Sequence[Hashable], changed: Sequence[Hashable], top: int) -> float | None:
    return len(set(printed[:top]) & set(changed[:top])) / len(printed[:top]) if printed else None
