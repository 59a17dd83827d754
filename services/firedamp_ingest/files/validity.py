"""Columns that say whether a reading is valid. A code whose meaning is not known stops the reading."""

import re
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from firedamp.errors import InputError
from firedamp.schemas.frames import Quality
from firedamp.site.files import FileSettings
from firedamp_ingest.cleaning.numbers import BLANKS
from firedamp_ingest.files.columns import Columns
from firedamp_ingest.files.names import VALUE_WORD, bare, normalize, without_word

# By title, the code that needs no question. Systems differ in all others, and even in whether 0 is good.
_USUAL_GOOD_CODES = {
    r"(?:is.?)?valid(?:ity)?|(?<![a-z])(?:is.?)?(?:good|ok)|wa[zż]no[sś][cć]|g[uü]ltig(?:keit)?|有效性?": (
        "1",
        "true",
        "yes",
    ),
    r"quality|qual|(?<=[_. ])q$|jako[sś][cć]|qualität|calidad|качество|质量": ("192",),
    r"status|state|stan|flags?|qc|qf|error|fault|статус|状态": ("0",),
}
_TITLE_WORD = (
    rf"(?:(?:data|opc|sensor|数据)[ _]?)?(?:{'|'.join(_USUAL_GOOD_CODES)})(?:[ _]?(?:code|flags?|码))?[._]?\d*"
)
_QUALITY_OF_WORD = {
    r"bad|fail|fault|invalid|error|awaria|b[lł][aąeę]d|故障|断线|无效": Quality.BAD,
    r"uncertain|questionable": Quality.UNCERTAIN,
    r"$|good|ok$|valid|normal|alarm|warning|dobr|poprawn|正常|报警|有效": Quality.GOOD,
}


class Validity(NamedTuple):
    key: str
    title: str
    good_codes: tuple[str, ...] | None  # as the site file maps them

    def qualities(self, cells: pl.Series, table_name: str) -> pl.Series:
        codes = {text: self._quality(_code(text)) for text in cells.drop_nulls().unique().sort()}
        if None in codes.values():
            held = ", ".join(text.strip()[:20] for text in list(codes)[:10])
            raise InputError(
                f"{table_name}: the column '{self.title}' seems to say whether readings are valid, and holds {held}. "
                f"List the good codes in the site file, as in files: {{validity: {{{self.title}: [CODE]}}}}, "
                f"or with --validity '{self.title}=CODE'. If it means something else, give 'ignore' in place of them."
            )
        return cells.replace_strict({text: int(it or 0) for text, it in codes.items()}, default=0, return_dtype=pl.Int8)

    def _quality(self, code: str) -> Quality | None:
        by_word = next((quality for words, quality in _QUALITY_OF_WORD.items() if re.match(words, code)), None)
        if self.good_codes is not None:
            return Quality.GOOD if code in self.good_codes else by_word or Quality.BAD
        usual = next((codes for word, codes in _USUAL_GOOD_CODES.items() if re.search(word, bare(self.title))), ())
        return Quality.GOOD if code in usual else by_word


def find_validity(columns: Columns, keys: list[str], settings: FileSettings) -> dict[Validity, list[str]]:
    """Each such column, with those that it is about: the one that it is named after or follows, or else all."""
    subjects: dict[Validity, str] = {}
    for key in keys:
        title = columns.titles[key]
        stated = [it for it in settings.validity if without_word(title, re.escape(bare(it))) != bare(title)]
        word = max(stated, key=len, default=None)
        codes = None if word is None else settings.validity[word]
        subject = without_word(title, _TITLE_WORD)
        if word is not None and subject == bare(title):
            subject = without_word(title, re.escape(bare(word)))
        if codes != "ignore" and subject != bare(title):
            subjects[Validity(key, title, None if codes is None else tuple(_code(str(it)) for it in codes))] = subject

    others = [key for key in keys if key not in {validity.key for validity in subjects}]
    numeric, shared_titles = columns.numeric(others), [bare(it.title) for it in subjects]
    found = {}
    for validity, subject in subjects.items():
        named = [key for key in others if subject in (bare(it := columns.titles[key]), without_word(it, VALUE_WORD))]
        if subject and named:
            found[validity] = named
        elif not subject and (shared_titles.count(bare(validity.title)) > 1 or re.search(r"\d$", validity.title)):
            found[validity] = [key for key in numeric if int(key) < int(validity.key)][-1:]
        elif not subject or validity.good_codes is not None or columns.titled(others, f"(var|real)?{VALUE_WORD}"):
            found[validity] = others
    return found


def _code(text: str) -> str:
    """1.0 is the code 1, and n/a is none."""
    code = normalize(text)
    with suppress(ValueError):
        code = f"{float(code.replace(',', '.')):.15g}"
    return "" if code in BLANKS else code
