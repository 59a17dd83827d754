"""Narrowing a list to a period."""

from typing import Annotated, Any, NamedTuple

from fastapi import Depends
from sqlalchemy import ColumnElement

from firedamp.errors import InputError
from firedamp.web import TimeIn


class Period(NamedTuple):
    """From its start until just before its end. Either may be left open."""

    start_ms: int | None
    end_ms: int | None

    def of(self, time_ms: ColumnElement[Any]) -> list[ColumnElement[bool]]:
        from_start = [] if self.start_ms is None else [time_ms >= self.start_ms]
        return from_start if self.end_ms is None else [*from_start, time_ms < self.end_ms]


async def _period(start: TimeIn | None = None, end: TimeIn | None = None) -> Period:
    if start is not None and end is not None and end < start:
        raise InputError("end: it is before the start.")
    return Period(start, end)


AnyPeriod = Annotated[Period, Depends(_period)]
