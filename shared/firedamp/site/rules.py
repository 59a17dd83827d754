"""The rules of a mine's trigger action response plan."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, StringConstraints, model_validator

from firedamp.site.section import Section, invalid_key, suggest
from firedamp.site.sensor import Sensor

MAX_RULES = 200
MAX_CONDITIONS = 16
_TESTS = ("at_least", "at_most", "rises_by", "falls_by")


class RuleCondition(Section):
    """Levels are in the sensor's own unit. Every test that is given must hold."""

    sensor: str
    at_least: float | None = None
    at_most: float | None = None
    rises_by: PositiveFloat | None = None
    falls_by: PositiveFloat | None = None
    within_s: Annotated[float, Field(gt=0, le=7 * 86_400)] | None = None

    @model_validator(mode="after")
    def _check_tests(self) -> Self:
        if not self.tests:
            raise invalid_key("sensor", f"say what to test it for, with one of: {', '.join(_TESTS)}.")
        if self.rises_by and self.falls_by:
            raise invalid_key("falls_by", "give rises_by and falls_by in conditions of their own.")
        if (self.rises_by or self.falls_by) and not self.within_s:
            raise invalid_key("within_s", "a rise or a fall needs this key, the time that it may take.")
        if self.within_s and not (self.rises_by or self.falls_by):
            raise invalid_key("within_s", "this goes with rises_by or falls_by. For how long a level lasts, use for_s.")
        return self

    @property
    def tests(self) -> dict[str, float]:
        return {key: level for key in _TESTS if (level := getattr(self, key)) is not None}


class Rule(Section):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
    when: Annotated[tuple[RuleCondition, ...], Field(min_length=1, max_length=MAX_CONDITIONS)]
    for_s: Annotated[float, Field(ge=0, le=7 * 86_400)] = 0
    severity: Literal["advisory", "warning", "alarm"] = "warning"
    action: Annotated[str, Field(max_length=1000)] = ""

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(condition.sensor for condition in self.when))


def check_rules(rules: Sequence[Rule], sensors: Mapping[str, Sensor], interval_s: float) -> None:
    """Refuses a rule that could never fire."""
    names: set[str] = set()
    for number, rule in enumerate(rules):
        if rule.name in names:
            raise invalid_key(("rules", number, "name"), f"another rule is already called '{rule.name}'.")
        names.add(rule.name)
        possible: dict[str, tuple[float, float]] = {}
        for index, condition in enumerate(rule.when):
            place, name = ("rules", number, "when", index), condition.sensor
            if name not in sensors:
                raise invalid_key((*place, "sensor"), f"'{name}' is not a sensor. {suggest(name, list(sensors))}")
            if condition.within_s and condition.within_s < interval_s:
                raise invalid_key((*place, "within_s"), f"this is less than the {interval_s:g} s between readings.")
            for key, level in condition.tests.items():
                low, high = possible.get(name, sensors[name].valid_range)
                low, high = possible[name] = (
                    max(low, level) if key == "at_least" else low,
                    min(high, level) if key == "at_most" else high,
                )
                if low > high:
                    problem = f"no good reading of {name} is at least {low:g} and at most {high:g}."
                    raise invalid_key((*place, key), f"{problem} Check its range and the rule's other conditions.")
