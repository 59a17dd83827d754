"""What a source offers so that `firedamp init ADDRESS` can draft a site file from it."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from firedamp.site.files import FileSettings


class BrowseRequest(NamedTuple):
    address: str
    timezone: ZoneInfo
    columns: FileSettings
    part: str | None = None  # --table, --topic or --node: where to look
    listen_s: float = 10
    certificate: Path | None = None  # the server's, or that of its authority


class FoundSensor(NamedTuple):
    samples: Sequence[tuple[int, float]]  # times in ms and values. Without any, the sensor is left out
    unit: str = ""
    keys: Mapping[str, Any] = {}  # for its entry under `sensors`, such as its `tag`


class Browsed(NamedTuple):
    sensors: Mapping[str, FoundSensor]  # by the name that each is to have
    source: Callable[[Sequence[str]], Mapping[str, Any]]  # the section `source`, for the sensors that were kept


Browse = Callable[[BrowseRequest], Coroutine[Any, Any, Browsed]]  # raises InputError if it cannot
