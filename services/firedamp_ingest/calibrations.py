"""Marking the test gas of declared calibrations."""

import msgspec

from firedamp.schemas.control import CalibrationDeclared
from firedamp.schemas.frames import Frames, Quality
from firedamp.site import Site

KEEP_MS = 86_400_000
MAX_EARLIER = 500  # kept beyond that, so that test gas is still marked in history which is sent again


class DeclaredCalibration(msgspec.Struct):
    """The shape in which checkpoints hold one."""

    declared: CalibrationDeclared


class Calibrations(msgspec.Struct):
    known: list[DeclaredCalibration] = []
    earlier: list[CalibrationDeclared] = []

    def declare(self, declared: CalibrationDeclared) -> None:
        """One is ended early by declaring it again with an earlier end."""
        for calibration in self.known:
            if (calibration.declared.sensor, calibration.declared.start_ms) == (declared.sensor, declared.start_ms):
                calibration.declared = min(calibration.declared, declared, key=lambda it: it.end_ms)
                return
        self.known.append(DeclaredCalibration(declared))

    def mark(self, site: Site, frames: Frames, live_wall_ms: int | None) -> None:
        """In place. Live readings are marked only while the receiver's own clock says that the calibration lasts."""
        for declared in [*(it.declared for it in self.known), *(self.earlier if live_wall_ms is None else ())]:
            if declared.end_ms < frames.times_ms[0]:
                continue
            row = site.rows.get(declared.sensor)
            if row is None or (live_wall_ms is not None and not declared.start_ms <= live_wall_ms <= declared.end_ms):
                continue
            during = (declared.start_ms <= frames.times_ms) & (frames.times_ms <= declared.end_ms) & frames.usable[row]
            frames.quality[row, during & (frames.values[row] <= declared.test_gas)] = Quality.CALIBRATION

    def expire(self, wall_ms: int) -> None:
        if old := [it for it in self.known if wall_ms - it.declared.end_ms >= KEEP_MS]:
            self.earlier = [*self.earlier, *(it.declared for it in old)][-MAX_EARLIER:]
            self.known = [it for it in self.known if it not in old]

    def running(self, wall_ms: int) -> set[str]:
        """The meters that are being calibrated."""
        return {it.declared.sensor for it in self.known if it.declared.start_ms <= wall_ms <= it.declared.end_ms}
