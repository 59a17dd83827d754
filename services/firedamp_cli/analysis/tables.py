"""summary.json and the CSV files."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from firedamp.schemas.detections import Event, Exceedance
from firedamp_presentation.findings import Findings
from firedamp_presentation.sheets import to_csv


def write_tables(findings: Findings, folder: Path) -> None:
    def write(name: str, header: str, rows: Iterable[Sequence[str | float | None]]) -> None:
        (folder / name).write_text(to_csv([header.split(), *rows]), encoding="utf-8", newline="")

    networks, found = findings.networks.values(), findings.not_gas.get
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
            for it in findings.exceedances
        ),
    )
    write(
        "events.csv",
        "event_id start end severity peak sensor",
        ((it.event_id, *_span(it), it.sensors[0]) for it in findings.events),
    )
    write(
        "advisories.csv",
        "kind sensor start end rule",
        ((it.kind, it.sensor, _utc(it.start_ms), _utc(it.at_ms), it.name) for it in findings.advisories),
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
        ((_utc(it.start_ms), it.probability) for it in findings.outlooks),
    )
    write(
        "outlook-targets.csv",
        "time sensor probability peak peak_low peak_high reasons",
        (
            (_utc(shift.start_ms), it.sensor, it.probability, it.peak, it.peak_low, it.peak_high, " ".join(it.reasons))
            for shift in findings.outlooks
            for it in shift.targets
        ),
    )
    write(
        "problems.csv",
        "file line column cause",
        ((it.file, it.line, it.column, it.cause) for it in findings.ingest.past_limit + findings.ingest.problems),
    )
    (folder / "summary.json").write_bytes(msgspec.json.format(msgspec.json.encode(_summary(findings))) + b"\n")


def _summary(findings: Findings) -> dict[str, object]:
    ingest = findings.ingest
    return {
        "site": findings.site.site,
        "preset": findings.site.preset,
        "model": findings.model and findings.model.version,
        "start": _utc(findings.start_ms),
        "end": _utc(findings.end_ms),
        "complete": not findings.incomplete,
        "incomplete_because": findings.incomplete,
        "events": len(findings.events),
        "alarm_events": sum(event.severity == "alarm" for event in findings.events),
        "exceedances": len(findings.exceedances),
        "rules": {
            it.rule.name: {"fired": it.fired, "standing_s": it.standing_ms / 1000, "blind_s": it.blind_ms / 1000}
            for it in findings.rules
        },
        "warning_share": findings.warning_share,
        "warning_less_sensitive_s": findings.less_sensitive_ms / 1000,
        "trigger_share": findings.trigger_share,
        "rows_read": ingest.rows_read,
        "rows_rejected": ingest.rows_rejected,
        "bad_cells": ingest.bad_cells,
        "lost_past_limit": ingest.lost_past_limit,
        "repeats": ingest.repeats,
        "unknown_columns": ingest.unknown_columns,
        "missing_sensors": ingest.missing_sensors,
        "unobserved_s": findings.unobserved_s,
    }


def _span(span: Event | Exceedance) -> tuple[str, str, str, float]:
    return _utc(span.start_ms), _utc(span.end_ms), span.severity, span.peak


def _utc(time_ms: int) -> str:
    precision = "milliseconds" if time_ms % 1000 else "seconds"
    return datetime.fromtimestamp(time_ms / 1000, UTC).isoformat(timespec=precision).replace("+00:00", "Z")
