"""Parameters of alarms, and the site's response plan."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator

from firedamp.site.section import Section, invalid_key, suggest

Situation = Literal[
    "gas_warning", "gas_alarm", "air_warning", "air_alarm", "limit_warning", "limit_alarm", "early_warning",
    "green", "blue", "orange", "red", "unknown", "sensor_fault", "source_silent", "system",
]  # fmt: skip
Plan = dict[Situation, Annotated[str, Field(min_length=1, max_length=1000)]]

DEFAULT_PLAN: Plan = {
    "gas_warning": "Tell the face to slow or stop cutting, check the ventilation, and call the ventilation officer.",
    "gas_alarm": "Stop cutting, confirm that power is off, withdraw the crew, and call the ventilation officer.",
    "air_warning": "Check fans, doors and regulators, and watch the methane downstream.",
    "air_alarm": "Stop cutting, withdraw the crew, and call the ventilation officer.",
    "limit_warning": "Have the reading checked on the spot.",
    "limit_alarm": "Have the reading checked at once, and call the officer in charge.",
    "early_warning": "Warn the face, be ready to slow the shearer, and check the ventilation.",
    "green": "Carry on.",
    "blue": "Watch the trend.",
    "orange": "Slow the shearer, and check the ventilation.",
    "red": "Stop cutting, and call the ventilation officer.",
    "unknown": "Do not take this for safe. Go by the readings and the mine's own monitoring.",
    "sensor_fault": "Have the meter checked, and measure by hand until it is back.",
    "source_silent": "Go by the mine's own monitoring, and have the data link checked.",
    "system": "Go by the mine's own monitoring, and call whoever looks after Firedamp.",
}


def _refuse_unknown_situations(plan: Any) -> Any:
    for key in plan if isinstance(plan, dict) else ():
        if key not in get_args(Situation):
            raise invalid_key(key, f"unknown situation. {suggest(key, list(get_args(Situation)))}")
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

    def response(self, situation: Situation) -> str:
        return self.response_plan.get(situation, DEFAULT_PLAN[situation])
