"""Parameters of alarms, and the site's response plan."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator

from firedamp.site.section import Section, unknown_key

Situation = Literal[
    "gas_warning", "gas_alarm", "air_warning", "air_alarm", "limit_warning", "limit_alarm", "early_warning",
    "green", "blue", "orange", "red", "unknown", "sensor_fault", "source_silent", "system",
    "air_loss", "suspect_meter", "pressure_fall", "rule",
    "co_warning", "co_alarm", "co2_warning", "co2_alarm", "o2_warning", "o2_alarm", "h2s_warning", "h2s_alarm",
]  # fmt: skip
Plan = dict[Situation, Annotated[str, Field(min_length=1, max_length=1000)]]


def _refuse_unknown_situations(plan: Any) -> Any:
    for key in plan if isinstance(plan, dict) else ():
        if key not in get_args(Situation):
            raise unknown_key(key, list(get_args(Situation)), "situation")
    return plan


class AlarmSettings(Section):
    escalate_after_s: PositiveFloat = 120
    longest_shelf_s: Annotated[float, Field(gt=0, le=12 * 3600)] = 8 * 3600  # one shift
    forecast_off_delay_s: NonNegativeFloat = 600
    response_plan: Plan = {}  # noqa: RUF012

    _check_plan = field_validator("response_plan", mode="before")(_refuse_unknown_situations)

    @property
    def longest_shelf_ms(self) -> int:
        return round(self.longest_shelf_s * 1000)
