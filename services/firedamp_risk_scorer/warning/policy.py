"""The thresholds and delays that turn a probability into a warning."""

from math import floor

import msgspec
import numpy as np

from firedamp.errors import InputError
from firedamp.models import Model, decode_model_file
from firedamp.schemas.base import LONG_AGO_MS, Flags, Floats, Ints
from firedamp.series.arrays import latest_ms
from firedamp.series.latch import Latch
from firedamp.series.limits import AlarmRule
from firedamp.site import Sensor, Site
from firedamp_risk_scorer.warning.hazard import DEFAULT_WEIGHTS, TERMS
from firedamp_risk_scorer.warning.metrics import LEAD_MS

MODEL_FILE = "warning.json"
_PRE_ALARM_MARGIN = 0.1
_RELEASE = 0.7  # a hold ends early below this share of `near_probability`


class WarningPolicy(msgspec.Struct, frozen=True):
    near_probability: float  # enough at or above the pre-alarm level
    any_probability: float  # enough at any level
    hold_s: float


class LeastProbability(msgspec.Struct, frozen=True):
    """What a warning needs beyond its policy, to keep to the budget. Zero adds nothing."""

    to_stay: float = 0  # shortens warnings, but may break one into several
    to_start: float = 0  # makes warnings fewer

    @property
    def highest(self) -> float | None:
        return max(self.to_stay, self.to_start) or None


FULL_SENSITIVITY = LeastProbability()


class WarningPlan(msgspec.Struct, frozen=True):
    """What `train` learns. Without a policy the site gets the pre-alarm."""

    weights: dict[str, float]
    policy: WarningPolicy | None
    account: tuple[str, ...] = ()


DEFAULT_PLAN = WarningPlan(DEFAULT_WEIGHTS, WarningPolicy(near_probability=0.05, any_probability=0.25, hold_s=60))


def read_warning_plan(model: Model | None) -> WarningPlan:
    if model is None or MODEL_FILE not in model.files:
        return DEFAULT_PLAN
    plan = decode_model_file(MODEL_FILE, model.files[MODEL_FILE], WarningPlan)
    if not plan.weights or not plan.weights.keys() <= TERMS.keys():
        raise InputError(f"The model's {MODEL_FILE} has terms that this release does not know. Train again.")
    return plan


def pre_alarm_level(sensor: Sensor, limit: float | None = None) -> float:
    """About a tenth under the limit, in whole steps of the meter and at least one."""
    if limit is None:
        assert sensor.high_limit
        limit = sensor.high_limit.warning
    margin = _PRE_ALARM_MARGIN * abs(limit)
    if sensor.resolution:
        margin = max(floor(margin / sensor.resolution + 1e-9), 1) * sensor.resolution
    return round(limit - margin, 9)


class WarningLatch(msgspec.Struct):
    """The warning for one target."""

    held: Latch = msgspec.field(default_factory=Latch)
    likely: Latch = msgspec.field(default_factory=Latch)
    limit_alarm: Latch = msgspec.field(default_factory=Latch)  # by the detector's rule, whose topic is not followed
    reached_ms: int = LONG_AGO_MS
    started: Latch = msgspec.field(default_factory=Latch)

    def update(
        self,
        site: Site,
        target: str,
        policy: WarningPolicy,
        limit: float,
        times_ms: Ints,
        peaks: Floats,
        chance: Floats,
        least: LeastProbability = FULL_SENSITIVITY,
    ) -> Flags:
        near_probability = max(min(policy.near_probability, policy.any_probability), least.to_stay)
        latched = self.held.on or self.likely.on or self.limit_alarm.on
        if not (latched or ((chance >= near_probability) | (peaks >= limit)).any()):
            return np.zeros(len(times_ms), bool)  # as at most live steps
        handed_over = self._handed_over(site, target, limit, times_ms, peaks)
        pre_alarm, silent_ms = pre_alarm_level(site.sensors[target], limit), site.silent_after_ms(target)
        needed = np.where(peaks >= pre_alarm, near_probability, max(policy.any_probability, least.to_stay))
        rise = (chance >= needed) & ~handed_over
        held = self.held.update(times_ms, rise, ~np.isnan(peaks), round(policy.hold_s * 1000), silent_ms)
        likely = self.likely.update(times_ms, rise, handed_over | (chance < _RELEASE * near_probability), 0, silent_ms)
        on = held & likely
        if least.to_start > near_probability:
            return self.started.update(times_ms, rise & (chance >= least.to_start), ~on, 0, silent_ms)
        self.started.on = bool(on[-1])
        return on

    def _handed_over(self, site: Site, target: str, limit: float, times_ms: Ints, peaks: Floats) -> Flags:
        """When a limit alarm replaces the warning. The warning resumes early enough to precede the next event."""
        standing = AlarmRule(site, target, limit).update(self.limit_alarm, times_ms, peaks, limit)
        if not standing.any():
            return standing
        reached = peaks >= limit
        reached_ms = latest_ms(times_ms, reached, self.reached_ms)
        self.reached_ms = int(reached_ms[-1])
        return reached | (standing & (times_ms - reached_ms < site.detection.merge_gap_s * 1000 - LEAD_MS))


class PolicyReplay:
    """Runs a policy over recorded steps. Successive calls continue one stream."""

    def __init__(self, site: Site, policy: WarningPolicy, limits: Floats) -> None:
        self._site, self._policy, self._limits = site, policy, limits
        self._latches = {name: WarningLatch() for name in site.targets}

    def update(self, times_ms: Ints, peaks: Floats, chances: Floats) -> Flags:
        """Whether any target is warned of at each step. Floats have a row per target."""
        on = np.zeros(len(times_ms), bool)
        for row, (name, latch) in enumerate(self._latches.items()):
            on |= latch.update(self._site, name, self._policy, self._limits[row, 0], times_ms, peaks[row], chances[row])
        return on
