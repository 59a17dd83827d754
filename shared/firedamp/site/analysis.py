"""Parameters of event detection, risk scores and dependency networks."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from firedamp.site.section import Section, invalid_key
from firedamp.site.sensor import RiskSubsystem

Share = Annotated[float, Field(gt=0, le=1)]
UpToADay = Annotated[float, Field(ge=0, le=86_400)]


class Detection(Section):
    merge_gap_s: PositiveFloat = 300
    off_delay_s: NonNegativeFloat = 60


class RiskSettings(Section):
    baseline: Literal["moving", "fixed"] = "moving"
    epsilon: PositiveFloat = 1e-6
    floor_scale: bool = True
    score_cap: PositiveFloat | None = 4
    falling_pressure: bool = True
    # Without these, every sensor counts the same.
    subsystem_weights: dict[RiskSubsystem, PositiveFloat] | None = {  # noqa: RUF012
        "methane": 3,
        "ventilation": 2,
        "environment": 1,
        "drainage": 1,
        "operation": 1,
    }
    use_peaks: bool = True
    early_level: PositiveFloat = 0.9
    high_level: PositiveFloat = 1.4
    persistence_frames: Annotated[int, Field(ge=1, le=86_400)] = 12
    persistence_share: Share = 0.5
    abnormal_score: PositiveFloat = 1.5

    PAPER: ClassVar[dict[str, Any]] = {
        "baseline": "fixed",
        "floor_scale": False,
        "score_cap": None,
        "falling_pressure": False,
        "subsystem_weights": None,
        "use_peaks": False,
        "early_level": 0.30,
        "high_level": 0.55,
    }

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if self.high_level <= self.early_level:
            raise invalid_key("high_level", f"must be above early_level, {self.early_level:g}.")
        return self


class NetworkSettings(Section):
    before_s: UpToADay = 1800
    after_s: UpToADay = 180
    longest_event_s: UpToADay = 7200
    # Scores are averaged over steps of about this length. Without it a step is a frame.
    step_s: PositiveFloat | None = 10
    max_lag_s: Annotated[float, Field(ge=0, le=3600)] | None = 300
    max_lag_steps: Annotated[int, Field(ge=0, le=360)] = 5
    # Correlate changes over this long instead of levels, which any two trends share.
    change_over_s: PositiveFloat | None = 120
    physical_order: bool = True
    shift_test: bool = True
    min_rho: Share = 0.25
    lag_penalty_per_step: NonNegativeFloat | None = None
    max_path_sensors: Annotated[int, Field(ge=2, le=6)] = 4
    critical_count: Annotated[int, Field(ge=1)] = 10

    PAPER: ClassVar[dict[str, Any]] = {
        "before_s": 600,
        "longest_event_s": 86_400,
        "step_s": None,
        "max_lag_s": None,
        "change_over_s": None,
        "physical_order": False,
        "shift_test": False,
        "min_rho": 0.20,
        "lag_penalty_per_step": 0.20,
    }
