"""Whether a translation can stand in for its English text."""

import re
from collections import Counter
from collections.abc import Sequence

_PLACEHOLDER = re.compile(r"%\(\w+\)[sd]|\{\w*\}")
# A translation is a format. In a template it is also markup, and may stand in an attribute.
_SYNTAX = re.compile(r"</?\w[^>]*>|%%|[%<>&\"{}]")


def forms(text: str | Sequence[str] | None) -> list[str]:
    """A text, or each of its plural forms."""
    return [text] if isinstance(text, str) else list(text or ())


def fits(english: Sequence[str], translated: Sequence[str]) -> bool:
    """Each form has the English plural's placeholders and tags. The first of several may have the singular's."""
    singular, plural = _skeleton(english[0]), _skeleton(english[-1])
    return all(
        (found := _skeleton(form)) == plural or (found == singular and place == 0 and len(translated) > 1)
        for place, form in enumerate(translated)
    )


def _skeleton(text: str) -> tuple[set[str], Counter[str]]:
    return set(_PLACEHOLDER.findall(text)), Counter(_SYNTAX.findall(_PLACEHOLDER.sub("", text)))
