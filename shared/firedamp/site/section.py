"""The base of every part of the site file."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

Place = tuple[str | int, ...]  # the keys that lead to a value


def invalid_key(key: str | Place, problem: str) -> PydanticCustomError:
    """An error about one key of the section being checked, or one further down. The loader finds its line."""
    return PydanticCustomError("invalid_key", "{problem}", {"key": key, "problem": problem})


def unknown_key(key: str, known: list[str], called: str = "key") -> PydanticCustomError:
    """Like `invalid_key`, for a key that a later release may know."""
    problem = f"unknown {called}. {suggest(key, known)}"
    return PydanticCustomError("unknown_key", "{problem}", {"key": key, "problem": problem})


def suggest(name: str, known: list[str]) -> str:
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f"Did you mean '{by_folded[nearest[0]]}'?" if nearest else f"Choose from: {', '.join(known)}."


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    # The values that `preset: paper` gives to keys that the site file leaves out.
    PAPER: ClassVar[dict[str, Any]] = {}

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise unknown_key(key, list(cls.model_fields))
        return data


class DeviceSettings(Section):
    """Of one thing that readings are fetched from. It holds no secret."""

    def sensor_places(self) -> Iterator[tuple[str, Place]]:
        """Each sensor that these settings name, and where in them."""
        return iter(())
