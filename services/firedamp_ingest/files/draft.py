"""Drafting a site file from an export, with a comment on everything that was guessed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from tempfile import TemporaryDirectory
from typing import NamedTuple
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
from firedamp_ingest.files.find_tables import FoundTable, find_tables
from firedamp_ingest.files.guesses import SensorGuess, guess_sensor, names_a_quantity
from firedamp_ingest.files.layout import QUANTITY_TITLE
from firedamp_ingest.files.names import SensorNames, bare, split_unit
from firedamp_ingest.files.table import AS_TEXT

_KEPT_VALUES = 20_000  # of each sensor

_Keys = Mapping[str, Mapping[str, object]]
_DESCRIPTION_TITLE = f"{QUANTITY_TITLE}|(sensor.?)?type|gas|desc(ription)?|opis|typ|rodzaj|.*名称"


@dataclass
class _Seen:
    """A sample of one sensor's readings."""

    values: list[Floats]
    steps_s: list[Floats]
    count: int = 0


class _Found(NamedTuple):
    description: str  # the text that says best what it measures
    unit: str  # as the export states it


class Draft(NamedTuple):
    text: str
    open_sensors: list[str]  # those about which something could not be told
    sensors: list[str]  # by their titles


def draft_site(
    path: Path, timezone: ZoneInfo | None, files: FileSettings, progress: bool = False, live_keys: _Keys | None = None
) -> Draft:
    """`live_keys`, by sensor, say that the export is a short sample of a live source, which gives it those keys."""
    titles, files = _find_sensors(path, files)
    site = Site(
        site=re.sub(r"[^\w-]+", "-", path.resolve().name.split(".")[0]).strip("-")[:64] or "mine",
        timezone=timezone or ZoneInfo("UTC"),
        interval_s=1,
        baseline_s=1,
        sensors={title: Sensor(subsystem="operation", unit=it.unit) for title, it in titles.items()},
        files=files,
    )
    seen, report = _sample(path, site, progress)
    empty = report.missing_sensors
    seen = {title: sample for title, sample in seen.items() if title not in empty}
    if not seen:
        raise InputError(f"{path} has times, but no column of numbers.")
    guesses = {title: guess_sensor(*titles[title], np.concatenate(sample.values)) for title, sample in seen.items()}
    steps_s = {title: steps for title, sample in seen.items() if len(steps := np.concatenate(sample.steps_s))}
    interval_s = min(max(median_low([float(np.median(steps)) for steps in steps_s.values()] or [1]), 0.1), 3600)
    interval_s = round(interval_s) if interval_s >= 1 else round(interval_s, 1)
    span_s = ((report.last_ms or 0) - (report.first_ms or 0)) / 1000
    baseline_s = 86_400 if live_keys else round(min(86_400, max(span_s / 4, 10 * interval_s)))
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
        "# The limits below are common ones, NOT this mine's. Nothing runs until you have confirmed them.",
        "# The file does not tell what is marked OPEN. A target defines events, and gets warnings and forecasts.",
        "limits_confirmed: false",
        "sensors:",
        *_sensor_lines(guesses, steps_s, interval_s, live_keys or {}),
        *([f"  # Left out, because they hold no numbers: {', '.join(map(_scalar, empty))}"] if empty else []),
        "",
        "# Sensors along each airway, upstream first. A file cannot show this.",
        "# airflow:",
        "#   - [INTAKE, FACE, RETURN]",
    ]
    if not live_keys and (stated := files.model_dump(mode="json", exclude_defaults=True)):
        lines += ["", yaml.safe_dump({"files": stated}, allow_unicode=True, default_flow_style=None).rstrip()]
    return Draft("\n".join(lines) + "\n", [title for title, guess in guesses.items() if guess.question], list(guesses))


def _find_sensors(path: Path, files: FileSettings) -> tuple[dict[str, _Found], FileSettings]:
    """By title, and the settings under which every later export of this kind gives the same titles."""
    sensors: dict[str, _Found] = {}
    shapes = set()
    with TemporaryDirectory(prefix="firedamp-") as folder:
        for found in find_tables(path, SensorNames(None), files, TempFolder(Path(folder)), IngestReport()):
            header, layout = found.table.header, found.layout
            shapes.add(tuple(tuple(header[key] for key in keys) for keys in (layout.sensor_keys, layout.value_keys)))
            for title, sensor in _sensors_in(found):
                # WinCC notes its own starts and stops under names such as $RT_OFF$.
                if len(title) <= 200 and not re.fullmatch(r"\$.*\$", title):
                    sensors[title] = sensors[title] if title in sensors and sensors[title].unit else sensor
                if len(sensors) > MAX_SENSORS:
                    raise InputError(f"{path} has more than {MAX_SENSORS:,} sensors, which is the most for one site.")
    if not sensors:
        raise InputError(f"{path} has times, but no column of numbers.")
    sensor_columns, value_columns = shapes.pop()
    if sensor_columns and not shapes:
        files = files.model_copy(update={"sensor_column": sensor_columns, "value_column": value_columns})
    return sensors, files


def _sensors_in(found: FoundTable) -> Iterator[tuple[str, _Found]]:
    table, sample, layout = found
    header = table.header
    if not layout.sensor_keys:
        yield from ((title, _Found(title, unit)) for title, (_, unit) in layout.units(header, sample).items())
        return
    has_several = len(layout.value_keys) > 1
    described = [key for key in layout.own_keys if re.fullmatch(_DESCRIPTION_TITLE, bare(header[key]))]
    for cells in table.chunks(list({*layout.keys, *layout.unit_keys.values(), *described}), AS_TEXT, quick=True):
        firsts = cells.unique(layout.sensor_keys, keep="first")
        about = {
            title: texts
            for key in layout.value_keys
            for title, *texts in firsts.select(layout.sensor_titles(header, key).alias("title"), *described).rows()
        }
        for title, (key, unit) in layout.units(header, cells).items():
            # A station's name says less of a reading than the title of its column, or a column of quantities.
            texts = filter(None, (header[key], *about[title]))
            yield title, _Found(next(filter(names_a_quantity, texts), header[key] if has_several else title), unit)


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


def _sensor_lines(
    guesses: dict[str, SensorGuess], steps_s: dict[str, Floats], interval_s: float, live_keys: _Keys
) -> Iterator[str]:
    methane = {title: it for title, it in guesses.items() if it.keys["subsystem"] == "methane" and it.limits}
    target = max(methane, key=lambda title: methane[title].usual / methane[title].limits["warning"], default=None)
    bare_names = [split_unit(title)[0] for title in guesses]
    for bare_name, (title, guess) in zip(bare_names, guesses.items(), strict=True):
        keys = guess.keys | guess.limits | {"target": title == target} | dict(live_keys.get(title, {}))
        reasons = [f"OPEN: {guess.question}" if guess.question else "GUESSED: what it measures, from its name"]
        reasons += ["limits"] * bool(guess.limits) + ["target, as the one with most gas"] * (title == target)
        step_s = float(np.quantile(steps_s.get(title, [0]), 0.9, method="lower"))
        if 2 * step_s > max(60, 4 * interval_s):  # the site's own time of silence
            keys["silent_after_s"] = round(4 * step_s)
            reasons.append(f"silence, as it reports about every {step_s:.0f} s")
        name = bare_name if bare_names.count(bare_name) == 1 and not live_keys else title
        flow = _scalar({key: value for key, value in keys.items() if value})
        yield f"  # {'; '.join(reasons)}. It reads about {guess.usual:g}."
        yield f"  {_scalar(name)}: {flow}"


def _scalar(value: object) -> str:
    """One line of YAML, whatever the text in it."""
    text = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6)
    if not text.strip().isprintable():
        text = yaml.safe_dump([value], default_flow_style=True, default_style='"', sort_keys=False, width=10**6)
    return text.strip()[1:-1]
