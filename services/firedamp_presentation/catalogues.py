"""Brings the catalogues into line with the texts that the source marks:  python -m firedamp_presentation.catalogues

A new text gets an empty translation, and one that is no longer used is removed. The files are sorted and hold no line
numbers or dates, so they change only when a text does.
"""

import re
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from babel.messages.catalog import Catalog, Message
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from firedamp import translation
from firedamp.site.languages import LANGUAGE_CODES, Language
from firedamp_presentation.language import CATALOGUES
from firedamp_presentation.placeholders import forms

TRANSLATED: tuple[Language, ...] = tuple(code for code in LANGUAGE_CODES if code != "en")

_PACKAGES = Path(__file__).parents[1]
_MARK = re.compile(rb"\b(N?_|n?p?gettext)\(")
_JINJA_OPTIONS = {"trimmed": "true", "silent": "false", "newstyle_gettext": "true"}
_NOT_IN_HEADER = (b'"Project-', b'"Report-', b'"POT-', b'"PO-', b'"Last-', b'"Language-Team', b'"Generated-')


def marked_texts() -> Catalog:
    """From a fresh reading of the source. A comment that starts with 'Translators:' goes with the text below it."""
    texts = Catalog()
    for path in _sources():
        method, options = ("python", {}) if path.suffix == ".py" else ("jinja2.ext:babel_extract", _JINJA_OPTIONS)
        found = extract_from_file(method, path, comment_tags=["Translators:"], options=options, strip_comment_tags=True)
        for line, text, comments, context in found:
            texts.add(text, None, [(path.name, line)], auto_comments=comments, context=context)
    return texts


def read_catalogue(language: Language) -> Catalog:
    path = CATALOGUES / f"{language}.po"
    return read_po(BytesIO(path.read_bytes() if path.exists() else b""), locale=language, abort_invalid=True)


def updated(old: Catalog, texts: Catalog) -> Catalog:
    new = Catalog(locale=old.locale, header_comment="", fuzzy=False)
    for text in texts:
        if not text.id:
            continue
        kept = old.get(text.id, text.context)
        if kept is None or kept.pluralizable != text.pluralizable:
            kept = Message(text.id, ("",) * new.num_plurals if text.pluralizable else "")
        new.add(
            text.id,
            kept.string,
            (),
            kept.flags & {"fuzzy"},
            text.auto_comments,
            kept.user_comments,
            context=text.context,
        )
    return new


def write_catalogue(language: Language, catalogue: Catalog) -> None:
    written = BytesIO()
    for message in catalogue:
        if "%(" not in str(message.id):  # Babel takes "95% interval" for a format, and so would a translator's editor
            message.flags.discard("python-format")
    write_po(written, catalogue, width=0, no_location=True, sort_output=True)
    lines = [line for line in written.getvalue().strip().splitlines() if not line.startswith(_NOT_IN_HEADER)]
    (CATALOGUES / f"{language}.po").write_bytes(b"\n".join(lines) + b"\n")


def is_translated(message: Message) -> bool:
    return all(forms(message.string)) and not message.fuzzy


def _sources() -> Iterator[Path]:
    for path in sorted([*_PACKAGES.glob("firedamp_*/**/*"), *Path(translation.__file__).parent.rglob("*.py")]):
        if path.suffix == ".html" or (path.suffix == ".py" and _MARK.search(path.read_bytes())):
            yield path


def main() -> None:
    texts = marked_texts()
    for language in TRANSLATED:
        catalogue = updated(read_catalogue(language), texts)
        write_catalogue(language, catalogue)
        missing = sum(not is_translated(message) for message in catalogue if message.id)
        print(f"{CATALOGUES / language}.po: {len(catalogue)} texts, {missing} to translate")


if __name__ == "__main__":
    main()
