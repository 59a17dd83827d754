"""Grades, which are always shown as a word as well as a colour."""

from typing import Literal, get_args

from firedamp.schemas.base import Message
from firedamp.schemas.reasons import Reason

Grade = Literal["green", "blue", "unknown", "orange", "red"]
GRADES_BEST_FIRST: tuple[Grade, ...] = get_args(Grade)


class ForecastGrade(Message, frozen=True, kw_only=True):
    """A change in one target's forecast grade."""

    sensor: str
    at_ms: int
    grade: Grade
    reason: str
    action: str
    reason_code: Reason | None = None
    action_code: Reason | None = None
