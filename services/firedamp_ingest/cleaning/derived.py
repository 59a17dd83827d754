"""Derived sensors. One has a reading whenever any of its inputs has, made from the latest reading of each."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from firedamp.schemas.base import Codes, Flags, Floats
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import latest_index
from firedamp.site import Site
from firedamp_ingest.cleaning.formulas import compute


class HeldReading(NamedTuple):
    value: float  # 0 unless it is usable
    quality: int
    time_ms: int


Held = dict[str, HeldReading]  # the latest reading of each input, which carries over to the next block


class Readings(NamedTuple):
    values: Floats
    quality: Codes


def with_derived(site: Site, held: Held, frames: Frames) -> Frames:
    """From frames of the measured sensors, those of the whole site. `held` is brought up to date."""
    if not site.derived:
        return frames
    derived = derive(site, held, frames)
    values, quality = np.vstack([frames.values, derived.values]), np.vstack([frames.quality, derived.quality])
    return replace(frames, sensors=site.names, values=values, quality=quality)


def derive(site: Site, held: Held, frames: Frames) -> Frames:
    """Frames of the derived sensors alone."""
    inputs, has_news = {}, {}
    for name in site.derived_inputs:
        inputs[name], has_news[name] = _latest(site, held, frames, name)
    values, quality = combine(site, inputs)
    for row, name in enumerate(site.derived):
        idle = ~np.logical_or.reduce([has_news[meter] for meter in site.meters_behind(name)])
        values[row, idle], quality[row, idle] = np.nan, Quality.MISSING
    return replace(frames, sensors=tuple(site.derived), values=values, quality=quality)


def combine(site: Site, inputs: Mapping[str, Readings]) -> Readings:
    """A row for each derived sensor. It has its worst input's quality, and no value unless all are usable."""
    values = {name: np.where(it.quality <= Quality.UNCERTAIN.value, it.values, np.nan) for name, it in inputs.items()}

    def work_out(name: str) -> Floats:
        if name not in values:
            derived = site.derived[name]
            values[name] = compute(derived, site.sensors, {it: work_out(it) for it in derived.inputs.values()})
        return values[name]

    worst = np.array(
        [np.maximum.reduce([inputs[meter].quality for meter in site.meters_behind(name)]) for name in site.derived]
    )
    worst[worst > Quality.UNCERTAIN.value] = Quality.UNREADABLE
    return Readings(np.array([work_out(name) for name in site.derived]), worst)


def _latest(site: Site, held: Held, frames: Frames, name: str) -> tuple[Readings, Flags]:
    """An input's latest reading at each frame, for as long as that stands, and whether the frame speaks for it."""
    row, times_ms = site.rows[name], frames.times_ms
    values, quality = frames.values[row], frames.quality[row]
    sent, read_ms = quality != Quality.MISSING.value, times_ms
    if not sent.all():
        before = held.get(name, HeldReading(0, Quality.MISSING.value, int(times_ms[0])))
        latest = latest_index(sent) + 1
        values, read_ms = np.append(before.value, values)[latest], np.append(before.time_ms, times_ms)[latest]
        quality = np.append(np.int8(before.quality), quality)[latest]
    is_usable = quality[-1] <= Quality.UNCERTAIN.value
    held[name] = HeldReading(float(values[-1]) if is_usable else 0, int(quality[-1]), int(read_ms[-1]))
    if holds_for_ms := site.holds_for_ms(name):
        quality = np.where(times_ms - read_ms > holds_for_ms, np.int8(Quality.MISSING), quality)
    return Readings(values, quality), sent | site.sensors[name].changes_only
