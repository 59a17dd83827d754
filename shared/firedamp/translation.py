"""Lets the console put shared code's refusals into its reader's language. They are English for everyone else.

The catalogues belong to the presentation package, which shared code may not import, so the console lends its functions.
"""

from collections.abc import Callable

_translate: Callable[[str], str] = str
_with_local_marks: Callable[[str], str] = str


def install_translator(translate: Callable[[str], str], with_local_marks: Callable[[str], str]) -> None:
    global _translate, _with_local_marks
    _translate, _with_local_marks = translate, with_local_marks


def _(message: str) -> str:
    return _translate(message)


def N_(message: str) -> str:
    """Marks a text for the catalogues, to be translated later."""
    return message


def local_number(value: float, spec: str = ",.15g") -> str:
    return _with_local_marks(format(value, spec))
