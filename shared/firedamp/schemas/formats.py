"""Refusing what a later release has written. Every stored or sent format is checked here, before it is read."""

from collections.abc import Sequence

import msgspec


class FormatHeader(msgspec.Struct):
    """All that every release can read of a document that states its format."""

    format: int


def refuse_newer(what: str, found: int | str, known: int | Sequence[str], error: type[Exception]) -> None:
    """`known` is this release's format number, or the names of all its formats, oldest first.

    `what` begins the sentence, as in "A checkpoint has format". The type of `error` decides what happens next.
    """
    newest, readable = (known, int(found) <= known) if isinstance(known, int) else (known[-1], found in known)
    if not readable:
        raise error(
            f"{what} {found}; this release reads up to {newest}. Run the release that wrote it, or a later one."
        )
