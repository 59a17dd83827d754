"""Times are milliseconds in the code and ISO 8601 with a zone on the wire."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from firedamp.clock import EPOCH, YEARS, epoch_ms

_DATE_TIME = WithJsonSchema({"type": "string", "format": "date-time", "examples": ["2020-01-06T00:00:00Z"]})


def format_time(time_ms: int) -> str:
    precision = "milliseconds" if time_ms % 1000 else "seconds"
    return (EPOCH + timedelta(milliseconds=time_ms)).isoformat(timespec=precision).replace("+00:00", "Z")


def _parse_time(text: Any) -> int:
    try:
        time = datetime.fromisoformat(text)
        time_ms = epoch_ms(time)
    except (TypeError, ValueError):
        raise ValueError("give a time with its zone, such as 2020-01-06T00:00:00Z (in an address, + is %2B)") from None
    if time.year not in YEARS:
        raise ValueError("the year must be from 1900 to 8999")
    return time_ms


TimeIn = Annotated[int, PlainValidator(_parse_time), _DATE_TIME]
TimeOut = Annotated[int, PlainSerializer(format_time), _DATE_TIME]
