"""A period's figures beside those of the period before."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from firedamp_reporting_api.period_report.figures import Figure
from firedamp_reporting_api.review.meters import MeterTable
from firedamp_reporting_api.review.records import Records
from firedamp_reporting_api.review.totals import site_figures

_ONLY_IF_ANY = ("cause/", "not_running")  # figures that are left out if they are 0 in both periods


class Comparison(NamedTuple):
    """A figure is None in a period that cannot have it."""

    key: str
    name: str
    now: Figure | None
    before: Figure | None


@dataclass(frozen=True)
class Review:
    records: Records
    meters: MeterTable
    previous: Records | None  # a file has none
    previous_meters: MeterTable | None
    sections: dict[str, list[Comparison]]
    source: str = ""  # the name of the file, if it is of one

    @classmethod
    def of(cls, records: Records, previous: Records | None = None, source: str = "") -> Self:
        meters, previous_meters = MeterTable(records), MeterTable(previous) if previous else None
        before = site_figures(previous, previous_meters) if previous and previous_meters else {}
        sections = {name: _compare(now, before.get(name, [])) for name, now in site_figures(records, meters).items()}
        return cls(records, meters, previous, previous_meters, sections, source)


def _compare(now: list[Figure], before: list[Figure]) -> list[Comparison]:
    own, earlier = ({figure.key: figure for figure in figures} for figures in (now, before))
    rows = (
        Comparison(key, (own.get(key) or it).name, own.get(key), earlier.get(key))
        for key, it in (own | earlier).items()
    )
    return [
        row
        for row in rows
        if not row.key.startswith(_ONLY_IF_ANY) or any(it and it.value for it in (row.now, row.before))
    ]
