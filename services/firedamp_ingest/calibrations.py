"""Marking the test gas of declared calibrations."""

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.control import CalibrationDeclared
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.quality import judge
from firedamp.site import Site

KEEP_MS = 86_400_000  # for readings that come later, as a backfill


class Calibration(msgspec.Struct):
    declared: CalibrationDeclared
    last_ms: int = LONG_AGO_MS  # the meter's latest live reading
    last_marked: float | None = None


class Calibrations(msgspec.Struct):
    known: list[Calibration] = []

    def declare(self, declared: CalibrationDeclared) -> None:
        if all(calibration.declared != declared for calibration in self.known):
            self.known.append(Calibration(declared))

    def mark(self, site: Site, frames: Frames, live_wall_ms: int | None) -> None:
        """In place. Live readings are marked only while the receiver's own clock says that the calibration lasts."""
        for calibration in self.known:
            declared = calibration.declared
            row = site.rows.get(declared.sensor)
            if row is None or (live_wall_ms is not None and live_wall_ms > declared.end_ms):
                continue
            times_ms, values, quality = frames.times_ms, frames.values[row], frames.quality[row]
            during = (declared.start_ms <= times_ms) & (times_ms <= declared.end_ms) & frames.usable[row]
            quality[during & (values <= declared.test_gas)] = Quality.CALIBRATION
            newer = np.flatnonzero(during & (times_ms > calibration.last_ms))
            if len(newer) and live_wall_ms is not None:
                calibration.last_ms, value = int(times_ms[newer[-1]]), float(values[newer[-1]])
                calibration.last_marked = value if value <= declared.test_gas else None

    def expire(self, site: Site, wall_ms: int) -> list[Frames]:
        """The last reading of each calibration that ends, unmarked: a meter that stays high may send nothing more."""
        self.known = [calibration for calibration in self.known if wall_ms - calibration.declared.end_ms < KEEP_MS]
        readings = []
        for calibration in self.known:
            declared = calibration.declared
            if calibration.last_marked is not None and wall_ms > declared.end_ms:
                values = [[calibration.last_marked if name == declared.sensor else np.nan] for name in site.names]
                readings.append(judge(site, np.array([calibration.last_ms]), np.array(values)))
                calibration.last_marked = None
        return readings
