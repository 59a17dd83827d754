"""Advisories in reports."""

from collections.abc import Iterable, Iterator

from firedamp.schemas.advisories import Advisory
from firedamp_presentation.sentences import paragraph, sentence
from firedamp_presentation.wording import listed


def describe_advisory(advisory: Advisory) -> str:
    return paragraph(*map(sentence, (advisory.what_code, *advisory.why_codes)))


def doubts_from(advisories: Iterable[Advisory]) -> Iterator[str]:
    """Why finding no gas would not be an all-clear."""
    if names := dict.fromkeys(it.sensor for it in advisories if it.kind == "suspect_meter"):
        were = "was" if len(names) == 1 else "were"
        yield f"{listed(names)} {were} suspect for a time, so gas may have gone unseen."
