"""What the protocols share in browsing for `firedamp init`."""

import ssl
from collections.abc import Collection
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from firedamp.errors import InputError
from firedamp.site import Sensor
from firedamp.site.model import MAX_SENSORS
from firedamp.site.section import DeviceSettings
from firedamp_ingest.cleaning.numbers import read_value

Levels = tuple[str, ...]
_Settings = TypeVar("_Settings", bound=DeviceSettings)
_ANY_SENSOR = Sensor(subsystem="operation")
_MAX_NAME = 100


def number_in(raw: object) -> float:
    """NaN if there is none."""
    return read_value(raw, _ANY_SENSOR)[0]


def sensor_names(paths: Collection[Levels]) -> list[str]:
    """A name for each, without the levels that all share."""
    levels = zip(*(path[:-1] for path in paths), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    names: dict[str, None] = {}
    for number, path in enumerate(paths, 1):
        name = "".join(it for it in "_".join(path[shared:]).replace("/", "_") if it.isprintable())[-_MAX_NAME:].strip()
        names[name if name and name not in names else f"{name}_{number}"] = None
    return list(names)


def refuse_too_many(found: Collection[object], option: str) -> None:
    if len(found) > MAX_SENSORS:
        raise InputError(f"There are more than {MAX_SENSORS:,} values, the most for a site. Name a part with {option}.")


def read_certificate(path: Path) -> str:
    """As PEM text, from a file that may also be DER."""
    data = path.read_bytes()
    return data.decode(errors="replace") if b"-----BEGIN" in data else ssl.DER_cert_to_PEM_cert(data)


def checked(kind: type[_Settings], settings: dict[str, str]) -> _Settings:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:  # Its own text quotes the address, which may hold a password.
        raise InputError(f"Cannot use this source: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
