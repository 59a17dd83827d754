"""summary.json and the CSV files."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from firedamp.schemas.detections import Event, Exceedance
from firedamp_presentation.analysis import Analysis
from firedamp_presentation.sheets import to_csv


def write_tables(analysis: Analysis, folder: Path) -> None:
    def write(name: str, header: str, rows: Iterable[Sequence[str | float | None]]) -> None:
        (folder / name).write_text(to_csv([header.split(), *rows]), encoding="utf-8", newline="")

    networks, found = analysis.networks.values(), analysis.not_gas.get
    write(
        "exceedances.csv",
        "sensor start end severity peak direction limit label at_warning_s at_alarm_s finding",
        (
            (
                it.sensor,
                *_span(it),
                it.direction,
                it.limit,
                it.label,
                it.at_warning_s,
                it.at_alarm_s,
                found(it.exceedance_id),
            )
            for it in analysis.exceedances
        ),
    )
    write(
        "events.csv",
        "event_id start end severity peak sensor",
        ((it.event_id, *_span(it), it.sensors[0]) for it in analysis.events),
    )
    write(
        "advisories.csv",
        "kind sensor start end rule",
        ((it.kind, it.sensor, _utc(it.start_ms), _utc(it.at_ms), it.name) for it in analysis.advisories),
    )
    write(
        "causes.csv",
        "event_id rank cause sensor",
        (
            (network.event_id, rank, it.kind, it.sensor)
            for network in networks
            for rank, it in enumerate(network.causes, 1)
        ),
    )
    write(
        "edges.csv",
        "event_id source target rho lag weight lag_s",
        (
            (network.event_id, it.source, it.target, it.rho, it.lag, it.weight, it.lag_s)
            for network in networks
            for it in network.edges
        ),
    )
    write(
        "paths.csv",
        "event_id kind path score lag_s",
        (
            (network.event_id, it.kind, " > ".join(it.sensors), it.score, it.lag_s)
            for network in networks
            for it in network.paths
        ),
    )
    write(
        "outlook.csv",
        "time probability",
        ((_utc(it.start_ms), it.probability) for it in analysis.outlooks),
    )
    write(
        "outlook-targets.csv",
        "time sensor probability peak peak_low peak_high reasons",
        (
            (_utc(shift.start_ms), it.sensor, it.probability, it.peak, it.peak_low, it.peak_high, " ".join(it.reasons))
            for shift in analysis.outlooks
            for it in shift.targets
        ),
    )
    write(
        "problems.csv",
        "file line column cause",
        ((it.file, it.line, it.column, it.cause) for it in analysis.ingest.past_limit + analysis.ingest.problems),
    )
    (folder / "summary.json").write_bytes(msgspec.json.format(msgspec.json.encode(_summary(analysis))) + b"\n")


def _summary(analysis: Analysis) -> dict[str, object]:
    ingest = analysis.ingest
    return {
        "site": analysis.site.site,
        "preset": analysis.site.preset,
        "model": analysis.model and analysis.model.version,
        "start": _utc(analysis.start_ms),
        "end": _utc(analysis.end_ms),
        "complete": not analysis.incomplete,
        "incomplete_because": analysis.incomplete,
        "events": len(analysis.events),
        "alarm_events": sum(event.severity == "alarm" for event in analysis.events),
        "exceedances": len(analysis.exceedances),
        "rules": {
            it.rule.name: {"fired": it.fired, "standing_s": it.standing_ms / 1000, "blind_s": it.blind_ms / 1000}
            for it in analysis.rules
        },
        "warning_share": analysis.warning_share,
        "warning_less_sensitive_s": analysis.less_sensitive_ms / 1000,
        "trigger_share": analysis.trigger_share,
        "rows_read": ingest.rows_read,
        "rows_rejected": ingest.rows_rejected,
        "bad_cells": ingest.bad_cells,
        "lost_past_limit": ingest.lost_past_limit,
        "repeats": ingest.repeats,
        "unknown_columns": ingest.unknown_columns,
        "missing_sensors": ingest.missing_sensors,
        "unobserved_s": analysis.unobserved_s,
    }


def _span(span: Event | Exceedance) -> tuple[str, str, str, float]:
    return _utc(span.start_ms), _utc(span.end_ms), span.severity, span.peak


def _utc(time_ms: int) -> str:
    precision = "milliseconds" if time_ms % 1000 else "seconds"
    return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec=precision).replace("+00:00", "Z")
