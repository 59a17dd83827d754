"""Which readings count as past a limit, and for how long its alarm then stands."""

from collections.abc import Iterable

import numpy as np

from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.latch import Latch
from firedamp.site import Limit, Site


def limit_key(sensor: str, limit: Limit) -> str:
    return f"{limit.direction}:{sensor}"


def is_gas_limit(site: Site, name: str, limit: Limit) -> bool:
    return name in site.sensors and site.sensors[name].subsystem == "methane" and limit.direction == "high"


class LimitTable:
    """A row per limit. Values and limits are multiplied by `sign`, so that higher is worse for low limits too."""

    def __init__(self, site: Site, limits: Iterable[tuple[str, Limit]]) -> None:
        self.limits = list(limits)
        self.keys = [limit_key(name, limit) for name, limit in self.limits]
        self.rows = np.array([site.rows[name] for name, _ in self.limits], np.int64)
        self.sign = np.array([limit.sign for _, limit in self.limits])[:, None]
        self.warning = np.array([limit.sign * limit.warning for _, limit in self.limits])[:, None]
        self.alarm = np.array([np.inf if it.alarm is None else it.sign * it.alarm for _, it in self.limits])[:, None]
        self.is_gas = np.array([is_gas_limit(site, name, limit) for name, limit in self.limits], bool)
        ranges = (site.sensors[name].range or (-np.inf, np.inf) for name, _ in self.limits)
        # Air can reverse, but not by more than its meter's whole range. Monitoring systems write -255 and the like.
        self.fault_codes_below = np.array([lowest - (highest - lowest) for lowest, highest in ranges])[:, None]

    @classmethod
    def of_all(cls, site: Site) -> "LimitTable":
        return cls(site, ((name, limit) for name, sensor in site.sensors.items() for limit in sensor.limits))

    @classmethod
    def bearing_on_methane(cls, site: Site) -> "LimitTable":
        return cls(site, (it for it in cls.of_all(site).limits if site.sensors[it[0]].bears_on_methane))

    @classmethod
    def of_targets(cls, site: Site) -> "LimitTable":
        return cls(site, ((name, limit) for name in site.targets if (limit := site.sensors[name].high_limit)))

    def reached(self, values: Floats) -> Flags:
        """From values with a row per sensor, whatever their quality."""
        levels = values[self.rows]
        levels *= self.sign
        return levels >= self.warning

    def exceeding(self, frames: Frames) -> Flags:
        """For the register. Quality is ignored, since a meter may be off its scale. Only a fault code is left out."""
        exceeding = self.reached(frames.values)
        if exceeding.any():
            exceeding &= frames.values[self.rows] >= self.fault_codes_below
        return exceeding

    def alarming(self, frames: Frames) -> Flags:
        alarming: Flags = self.exceeding(frames) & (frames.quality[self.rows] != Quality.CALIBRATION.value)
        return alarming


class AlarmRule:
    """A limit alarm stands from a reading at its threshold until readings have been clear of that for the off-delay."""

    def __init__(self, site: Site, name: str, warning: float) -> None:
        self._margin = site.sensors[name].clearing_margin(warning)
        self._off_delay_ms = round(site.detection.off_delay_s * 1000)
        self._max_gap_ms = site.max_gap_ms(name)

    def update(
        self,
        latch: Latch,
        times_ms: Ints,
        levels: Floats,
        threshold: float,
        may_raise: Flags | bool = True,
        may_clear: Flags | bool = True,
    ) -> Flags:
        rise, calm = (levels >= threshold) & may_raise, (levels < threshold - self._margin) & may_clear
        return latch.update(times_ms, rise, calm, self._off_delay_ms, self._max_gap_ms)
