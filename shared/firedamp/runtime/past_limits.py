"""A backfill or a late reading is judged by the limits of its own time. The first site file covers all before it.

Live readings that come in order are judged by the present limits, however old their times, as in a replay. Their
spans are remembered, so that the same limits judge them if they are sent again.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from firedamp.errors import InputError
from firedamp.runtime.checkpoint import Checkpoint
from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames
from firedamp.site import Site

MAX_REPLAYS = 256
_LIMIT_KEYS = ("warning", "alarm", "low_warning", "low_alarm")

SectionT = TypeVar("SectionT", bound=BaseModel)


class PastLimits:
    """For one setup. It asks the store nothing until it is given frames, so the alarm path never waits for it."""

    def __init__(
        self,
        present: Stage[Any],
        checkpoint: Checkpoint,
        fetch_versions: Callable[[], dict[int, int]],
        fetch_site: Callable[[int], Site],
    ) -> None:
        self._present, self._version, self._replays = present, checkpoint.setup.site_version, checkpoint.replays
        self._fetch_versions, self._fetch_site = fetch_versions, fetch_site
        self._stages: dict[int, Stage[Any]] = {self._version: present}

    @cached_property
    def _since_ms(self) -> dict[int, int]:
        known = self._fetch_versions() if self._version > 1 else {}
        return {version: since_ms for version, since_ms in known.items() if version <= self._version}

    def note_live(self, frames: Frames, *, backfill: bool) -> bool:
        """Whether these frames of the main lane count as live. A backfill does if it carries on a replay."""
        if len(self._since_ms) < 2:
            return True
        replays, gap_ms = self._replays, self._present.site.max_gap_ms()
        old_ms = frames.times_ms[frames.times_ms < self._since_ms[self._version]]
        if not len(old_ms):
            return True
        carries_on = bool(replays) and replays[-1][2] == self._version and old_ms[0] - replays[-1][1] <= gap_ms
        if backfill and not carries_on:
            return False
        if carries_on:
            old_ms = np.append(replays[-1][1], old_ms)
        first, *others = np.split(old_ms, np.flatnonzero(np.diff(old_ms) > gap_ms) + 1)
        replays.append((replays.pop()[0] if carries_on else int(first[0]), int(first[-1]), self._version))
        replays += [(int(run[0]), int(run[-1]), self._version) for run in others]
        del replays[:-MAX_REPLAYS]
        return True

    def split(self, frames: Frames) -> Iterator[tuple[int | None, Frames]]:
        """Runs of frames, each with the version that judges it. None stands for the present limits."""
        if len(self._since_ms) < 2:
            yield None, frames
            return
        changes_ms = np.maximum.accumulate(list(self._since_ms.values())[1:])
        versions = np.array(list(self._since_ms))[changes_ms.searchsorted(frames.times_ms, "right")]
        for first_ms, last_ms, version in self._replays:
            versions[slice(*frames.times_ms.searchsorted([first_ms, last_ms + 1]))] = version
        for first, end in pairwise([0, *(np.flatnonzero(np.diff(versions)) + 1).tolist(), len(frames)]):
            version = int(versions[first])
            yield None if self.stage(version) is self._present else version, take(frames, slice(first, end))

    def stage(self, version: int | None) -> Stage[Any]:
        """The present stage, with the limits of that version."""
        if version is None:
            return self._present
        if version not in self._stages:
            self._stages[version] = self._build(self._with_limits_of(version))
        return self._stages[version]

    def _with_limits_of(self, version: int) -> Site:
        """A sensor that was added later has the limits that it was added with."""
        site = self._present.site
        sensors, lacking = dict(site.sensors), set(site.sensors)
        for number in range(version, self._version):
            then = self._fetch_site(number).sensors
            for name in lacking & then.keys():
                if then[name].limits != sensors[name].limits:
                    limits = {key: getattr(then[name], key) for key in _LIMIT_KEYS}
                    target = sensors[name].target and then[name].high_limit is not None
                    sensors[name] = _changed(sensors[name], **limits, target=target)
            if not (lacking := lacking - then.keys()):
                break
        return site if all(sensors[name] is site.sensors[name] for name in sensors) else _changed(site, sensors=sensors)

    def _build(self, site: Site) -> Stage[Any]:
        if site is self._present.site:
            return self._present
        try:
            return type(self._present)(replace(self._present.setup, site=site))
        except InputError:  # a model needs a target that had no limit then
            return type(self._present)(Setup(site))


def _changed(section: SectionT, **changes: Any) -> SectionT:
    """Not `model_copy`, which would keep cached properties."""
    keys = {key: getattr(section, key) for key in type(section).model_fields}
    return section.model_construct(section.model_fields_set, **keys | changes)
