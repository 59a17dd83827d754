"""The languages in which Firedamp writes, and how their codes may be spelled."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

Language = Literal["en", "pl", "zh"]
LANGUAGE_CODES: tuple[Language, ...] = get_args(Language)


def find_language(spelling: str | None) -> Language | None:
    """From a code such as `pl`, `pl_PL.UTF-8`, `zh-CN` or `zh_Hans`. None if Firedamp does not have that language."""
    primary = (spelling or "").strip().lower().replace("_", "-").partition("-")[0]
    return next((code for code in LANGUAGE_CODES if code == primary), None)


def parse_language(spelling: object) -> Language:
    if isinstance(spelling, str) and (code := find_language(spelling)):
        return code
    raise ValueError(f"'{spelling}' is not one of Firedamp's languages: {', '.join(LANGUAGE_CODES)}.")


# The type of a setting, which takes any of those spellings.
LanguageSetting = Annotated[Language, BeforeValidator(parse_language)]
