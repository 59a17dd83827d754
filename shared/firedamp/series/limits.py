"""Which readings count as past a limit."""

from collections.abc import Iterable

import numpy as np

from firedamp.schemas.base import Flags
from firedamp.schemas.frames import Frames, Quality
from firedamp.site import Limit, Site


def limit_key(sensor: str, limit: Limit) -> str:
    return f"{limit.direction}:{sensor}"


class LimitTable:
    """A row per limit. Values and limits are multiplied by `sign`, so that higher is worse for low limits too."""

    def __init__(self, site: Site, limits: Iterable[tuple[str, Limit]]) -> None:
        self.limits = list(limits)
        self.keys = [limit_key(name, limit) for name, limit in self.limits]
        self.rows = np.array([site.rows[name] for name, _ in self.limits], np.int64)
        self.sign = np.array([limit.sign for _, limit in self.limits])[:, None]
        self.warning = np.array([limit.sign * limit.warning for _, limit in self.limits])[:, None]
        self.alarm = np.array([np.inf if it.alarm is None else it.sign * it.alarm for _, it in self.limits])[:, None]
        self.is_gas = np.array(
            [site.sensors[name].subsystem == "methane" and limit.direction == "high" for name, limit in self.limits],
            bool,
        )[:, None]

    @classmethod
    def of_all(cls, site: Site) -> "LimitTable":
        return cls(site, ((name, limit) for name, sensor in site.sensors.items() for limit in sensor.limits))

    @classmethod
    def of_targets(cls, site: Site) -> "LimitTable":
        return cls(site, ((name, limit) for name in site.targets if (limit := site.sensors[name].high_limit)))

    def exceeding(self, frames: Frames) -> Flags:
        """For the register. High methane counts whatever its quality; anything else needs a usable reading."""
        reached = frames.values[self.rows] * self.sign >= self.warning
        counted: Flags = reached & (self.is_gas | (frames.quality[self.rows] <= Quality.CALIBRATION.value))
        return counted

    def alarming(self, frames: Frames) -> Flags:
        alarming: Flags = self.exceeding(frames) & (frames.quality[self.rows] != Quality.CALIBRATION.value)
        return alarming
