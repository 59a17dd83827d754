"""Every text that the source marks is translated into every language, with the same placeholders and markup."""

import ast
import re
from pathlib import Path

import pytest
from babel.messages.catalog import Catalog

from firedamp_presentation.catalogues import TRANSLATED, is_translated, marked_texts, read_catalogue
from firedamp_presentation.placeholders import fits, forms

ROOT = Path(__file__).parents[2]
GETTEXT = ("_", "ngettext", "pgettext", "npgettext")


@pytest.fixture(scope="module")
def texts():
    return marked_texts()


def faults(texts, catalogue):
    yield from (("obsolete", old) for old in catalogue.obsolete)
    yield from (("obsolete", old.id) for old in catalogue if old.id and texts.get(old.id, old.context) is None)
    for text in filter(lambda it: it.id, texts):
        message = catalogue.get(text.id, text.context)
        if message is None or not is_translated(message):
            yield "missing", text.id
        elif forms(message.id) != forms(text.id):
            yield "obsolete", text.id
        elif len(forms(message.string)) != (catalogue.num_plurals if text.pluralizable else 1):
            yield "plural forms", text.id
        elif not fits(forms(text.id), forms(message.string)):
            yield "placeholders", message.string


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_catalogue_has_every_text_and_nothing_else(texts, language):
    assert len(texts) > 1000
    found = list(faults(texts, read_catalogue(language)))
    assert found == [], "Run python -m firedamp_presentation.catalogues, and translate what it adds."


@pytest.mark.parametrize(
    ("translation", "flags", "fault"),
    [
        (("%(n)s <b>a</b>",) * 3, (), None),
        (("%(n)s <b>a</b>",) * 3, ("fuzzy",), "missing"),
        (("%(n)s <b>a</b>", "%(n)s <b>a</b>", ""), (), "missing"),
        (("%(n)s <b>a</b>",) * 2, (), "plural forms"),
        (("%(m)s <b>a</b>",) * 3, (), "placeholders"),
        (("<b>a</b>",) * 3, (), "placeholders"),
        (("%(n)s <b>a",) * 3, (), "placeholders"),
        (("%(n)s% <b>a</b>",) * 3, (), "placeholders"),
        (('"%(n)s" <b>a</b>',) * 3, (), "placeholders"),
    ],
)
def test_each_kind_of_fault_is_found(translation, flags, fault):
    source, polish = Catalog(), Catalog(locale="pl")
    source.add(english := ("%(n)s <b>alarm</b>", "%(n)s <b>alarms</b>"))
    polish.add(english, translation, flags=flags)
    polish.add("Gone", "Brak")
    assert {kind for kind, _ in faults(source, polish)} == {"obsolete", fault} - {None}


def test_no_text_is_translated_on_import_or_built_before_it_is_looked_up():
    """Either would silently stay English."""
    found = []
    for path in [*ROOT.glob("services/**/*.py"), *ROOT.glob("shared/**/*.py")]:
        if not re.search(r"\b(_|n?p?gettext)\(", source := path.read_text("utf-8")):
            continue
        tree = ast.parse(source)
        calls = [it for it in ast.walk(tree) if getattr(getattr(it, "func", None), "id", "") in GETTEXT]
        functions = (it for it in ast.walk(tree) if isinstance(it, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda))
        spans = [(it.lineno, it.end_lineno) for it in functions]
        found += [
            f"{path.name}:{call.lineno}"
            for call in calls
            if not any(first <= call.lineno <= last for first, last in spans)
            or any(isinstance(argument, ast.JoinedStr) for argument in call.args)
        ]
    assert found == []
