"""The true causes of a simulated mine's events."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from firedamp.errors import InputError


class Cause(NamedTuple):
    name: str
    has_precursor: bool


def causes_beside(export: Path) -> dict[str, Cause] | None:
    """By event id, if `firedamp simulate` wrote them beside this export."""
    path = export.parent / f"{export.stem}.causes.csv"
    if not path.is_file():
        return None
    kinds = {"event_id": pl.String(), "cause": pl.String(), "has_precursor": pl.Boolean()}
    try:
        table = pl.read_csv(path.read_bytes(), schema_overrides=kinds).select(*kinds).drop_nulls()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is not a simulator's file of causes, with {', '.join(kinds)}.") from error
    return {event_id: Cause(*cause) for event_id, *cause in table.iter_rows()}
