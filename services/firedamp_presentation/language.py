"""The reader's language, and texts in it.

Mark a whole sentence, with named placeholders: `_("Gas at %(sensor)s") % {"sensor": name}`. It is translated when the
call runs, so a table that is built on import marks its texts with `N_` and is wrapped in `TranslatedTable`.
Outside `use_language`, every text is English.
"""

import gettext
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import TypeVar

from firedamp.site.languages import Language, parse_language
from firedamp_presentation.placeholders import fits, forms

# Each in its own words, for a list to choose from.
LANGUAGE_NAMES: dict[Language, str] = {"en": "English", "pl": "Polski", "zh": "简体中文"}
CATALOGUES = Path(__file__).with_name("locales")

_HTML_TAGS: dict[Language, str] = {"en": "en", "pl": "pl", "zh": "zh-Hans"}
_current: ContextVar[Language] = ContextVar("language", default="en")
_Key = TypeVar("_Key")


def current_language() -> Language:
    return _current.get()


def html_tag() -> str:
    """For the attribute `lang`, by which a browser picks fonts and hyphenation."""
    return _HTML_TAGS[_current.get()]


@contextmanager
def use_language(spelling: str) -> Iterator[None]:
    """For this thread or task, and for the tasks that it starts. Raises ValueError for a language that we lack."""
    token = _current.set(parse_language(spelling))
    try:
        yield
    finally:
        _current.reset(token)


def _(message: str) -> str:
    # To gettext, the empty text means the catalogue's header.
    return message and _translations(_current.get()).gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    return _translations(_current.get()).ngettext(singular, plural, count)


def pgettext(context: str, message: str) -> str:
    """For an English word that has several meanings."""
    return _translations(_current.get()).pgettext(context, message)


def npgettext(context: str, singular: str, plural: str, count: int) -> str:
    return _translations(_current.get()).npgettext(context, singular, plural, count)


def N_(message: str) -> str:
    """Marks a text for the catalogues, to be translated later."""
    return message


class TranslatedTable(Mapping[_Key, str]):
    """Texts that are marked with `N_`, each translated when it is looked up."""

    def __init__(self, english: Mapping[_Key, str]) -> None:
        self._english = english

    def __getitem__(self, key: _Key) -> str:
        return _(self._english[key])

    def __iter__(self) -> Iterator[_Key]:
        return iter(self._english)

    def __len__(self) -> int:
        return len(self._english)


@cache
def _translations(language: Language) -> gettext.NullTranslations:
    """Compiled in memory on first use, so there is no binary file that could be out of date."""
    if language == "en":
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    with (CATALOGUES / f"{language}.po").open("rb") as source:
        catalogue = read_po(source, ignore_obsolete=True)
    # A mine may edit its catalogue. A slip there must leave a text in English, and not stop a notice.
    for message in catalogue:
        if message.id and not fits(forms(message.id), forms(message.string)):
            message.flags.add("fuzzy")
    compiled = BytesIO()
    write_mo(compiled, catalogue)
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)
