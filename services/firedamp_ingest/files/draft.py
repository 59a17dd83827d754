"""Drafting a site file from an export, with a comment on everything that was guessed."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import numpy as np
import yaml

from firedamp.errors import InputError
from firedamp.ingest_report import IngestReport
from firedamp.schemas.base import Floats
from firedamp.site import Sensor, Site
from firedamp.site.files import FileSettings
from firedamp.site.model import MAX_SENSORS
from firedamp_ingest.files.archives import TempFolder
from firedamp_ingest.files.export import open_export
from firedamp_ingest.files.find_tables import find_tables
from firedamp_ingest.files.guesses import Guess, guess_sensor
from firedamp_ingest.files.layout import Layout
from firedamp_ingest.files.names import SensorNames, split_unit
from firedamp_ingest.files.table import AS_TEXT, Table

_KEPT_VALUES = 20_000  # of each sensor


@dataclass
class _Seen:
    """A sample of one sensor's readings."""

    values: list[Floats]
    steps_s: list[Floats]
    count: int = 0


def draft_site(path: Path, timezone: ZoneInfo | None, files: FileSettings, progress: bool = False) -> str:
    titles = _sensor_titles(path, files)
    site = Site(
        site=re.sub(r"[^\w-]+", "-", path.resolve().name.split(".")[0]).strip("-")[:64] or "mine",
        timezone=timezone or ZoneInfo("UTC"),
        interval_s=1,
        baseline_s=1,
        sensors={title: Sensor(subsystem="operation") for title in titles},
        files=files,
    )
    seen, report = _sample(path, site, progress)
    empty = report.missing_sensors
    seen = {title: sample for title, sample in seen.items() if title not in empty}
    if not seen:
        raise InputError(f"{path} has times, but no column of numbers.")
    guesses = {title: guess_sensor(title, np.concatenate(sample.values)) for title, sample in seen.items()}
    steps_s = {title: float(np.median(steps)) for title, s in seen.items() if len(steps := np.concatenate(s.steps_s))}
    interval_s = min(max(float(np.median(list(steps_s.values()) or [1])), 0.1), 3600)
    interval_s = round(interval_s) if interval_s >= 1 else round(interval_s, 1)
    span_s = ((report.last_ms or 0) - (report.first_ms or 0)) / 1000
    baseline_s = round(min(86_400, max(span_s / 4, 10 * interval_s)))
    zone_comment = (
        "" if timezone else "  # GUESSED. The mine's zone, such as Europe/Warsaw: for shifts, and times with none"
    )
    lines = [
        "# Drafted by 'firedamp init'. Check every line marked GUESSED, then set limits_confirmed to true.",
        f"site: {_scalar(site.site)}",
        f"timezone: {site.timezone.key}{zone_comment}",
        f"interval_s: {interval_s:g}  # GUESSED: the usual step between readings",
        f"baseline_s: {baseline_s}  # GUESSED: a day, or a quarter of a shorter file",
        "",
        "# The methane limits below are common ones, NOT this mine's. Nothing runs until you have confirmed them.",
        "# Give airflow sensors a low_warning and low_alarm. A target defines events, and gets warnings and forecasts.",
        "limits_confirmed: false",
        "sensors:",
        *_sensor_lines(guesses, steps_s, interval_s),
        *([f"  # Left out, because they hold no numbers: {', '.join(map(_scalar, empty))}"] if empty else []),
        "",
        "# Sensors along each airway, upstream first. A file cannot show this.",
        "# airflow:",
        "#   - [INTAKE, FACE, RETURN]",
    ]
    if stated := files.model_dump(exclude_none=True):
        lines += ["", yaml.safe_dump({"files": stated}, allow_unicode=True).rstrip()]
    return "\n".join(lines) + "\n"


def _sensor_titles(path: Path, files: FileSettings) -> list[str]:
    titles: dict[str, None] = {}
    with TemporaryDirectory(prefix="firedamp-") as folder:
        for table, _, layout in find_tables(path, SensorNames(None), files, TempFolder(Path(folder)), IngestReport()):
            for title in _long_titles(table, layout.sensor) if layout.sensor else _wide_titles(table, layout):
                if title and len(title) <= 200:
                    titles[title] = None
                if len(titles) > MAX_SENSORS:
                    raise InputError(f"{path} has more than {MAX_SENSORS:,} sensors, which is the most for one site.")
    if not titles:
        raise InputError(f"{path} has times, but no column of numbers.")
    return list(titles)


def _wide_titles(table: Table, layout: Layout) -> Iterator[str]:
    return (title for key, title in table.header.items() if key not in layout.time.keys)


def _long_titles(table: Table, key: str) -> Iterator[str]:
    for cells in table.chunks([key], AS_TEXT, quick=True):
        yield from cells[key].str.strip_chars().drop_nulls().unique(maintain_order=True)


def _sample(path: Path, site: Site, progress: bool) -> tuple[dict[str, _Seen], IngestReport]:
    export = open_export(path, site, progress)
    seen = {title: _Seen([], []) for title in site.names}
    for frames in export.blocks():
        for sample, values in zip(seen.values(), frames.values, strict=True):
            if sample.count < _KEPT_VALUES:
                present = np.flatnonzero(~np.isnan(values))[:_KEPT_VALUES]
                sample.values.append(values[present])
                sample.steps_s.append(np.diff(frames.times_ms[present]) / 1000)
                sample.count += len(present)
    return seen, export.report


def _sensor_lines(guesses: dict[str, Guess], steps_s: dict[str, float], interval_s: float) -> Iterator[str]:
    methane = {title: guess.usual for title, guess in guesses.items() if guess.subsystem == "methane"}
    target = max(methane, key=methane.__getitem__, default=None)
    bare_names = [split_unit(title)[0] for title in guesses]
    for bare_name, (title, guess) in zip(bare_names, guesses.items(), strict=True):
        keys: dict[str, object] = {"subsystem": guess.subsystem, "unit": guess.unit, "resolution": guess.resolution}
        reasons = [f"{guess.subsystem} {guess.reason}"]
        if title in methane:
            per_cent = 10_000 if guess.unit.lower() == "ppm" else 20 if "lel" in guess.unit.lower() else 1
            keys |= {"warning": 1.0 * per_cent, "alarm": 1.5 * per_cent, "target": title == target}
            reasons += ["limits", "target, as the one with most gas"] if title == target else ["limits"]
        if steps_s.get(title, 0) > max(30, 2 * interval_s):
            keys["silent_after_s"] = round(4 * steps_s[title])
            reasons.append(f"silence, as it reports about every {steps_s[title]:.0f} s")
        name = bare_name if bare_names.count(bare_name) == 1 else title
        flow = _scalar({key: value for key, value in keys.items() if value})
        yield f"  # GUESSED: {'; '.join(reasons)}. It reads about {guess.usual:g}."
        yield f"  {_scalar(name)}: {flow}"


def _scalar(value: object) -> str:
    """One line of YAML, whatever the text in it."""
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6).strip()
    return text[1:-1] if text.isprintable() else json.dumps(value)
