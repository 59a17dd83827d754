"""Advisories in reports."""

from collections.abc import Iterable, Iterator

from firedamp.schemas.advisories import Advisory
from firedamp.site import Site
from firedamp_presentation.language import ngettext
from firedamp_presentation.sentences import paragraph, sentence
from firedamp_presentation.wording import listed


def describe_advisory(advisory: Advisory, site: Site | None = None) -> str:
    return paragraph(sentence(advisory.what_code, site=site), *map(sentence, advisory.why_codes))


def doubts_from(advisories: Iterable[Advisory]) -> Iterator[str]:
    """Why finding no gas would not be an all-clear."""
    if names := dict.fromkeys(it.sensor for it in advisories if it.kind == "suspect_meter"):
        text = ngettext(
            "%(sensors)s was suspect for a time, so gas may have gone unseen.",
            "%(sensors)s were suspect for a time, so gas may have gone unseen.",
            len(names),
        )
        yield text % {"sensors": listed(names)}
