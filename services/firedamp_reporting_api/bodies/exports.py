"""CSV downloads of any length. Each piece is read on a connection of its own, so a slow client holds none."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar
from urllib.parse import quote

from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from firedamp.schemas.base import Floats, Ints
from firedamp_presentation.sheets import Cell, to_csv
from firedamp_reporting_api.paging import Page, Pager

ItemT = TypeVar("ItemT", bound=BaseModel)
Columns = Sequence[tuple[Floats, dict[float, Any] | None]]  # values, and the word for each if they are codes

_CELLS_AT_ONCE = 500_000


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


def attachment(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file_name)}"}


def download(name: str, header: Sequence[str], pieces: Iterable[str], *, for_excel: bool = False) -> CsvResponse:
    """`for_excel` adds a byte order mark, without which Excel garbles Polish and Chinese text."""
    first = ("\ufeff" if for_excel else "") + to_csv([header])
    return CsvResponse(chain([first], pieces), headers=attachment(f"{name}.csv"))


def every_page(fetch: Callable[[Pager], Page[ItemT]]) -> Iterator[list[dict[str, Any]]]:
    pager: Pager | None = Pager()
    while pager:
        page = fetch(pager)
        yield [item.model_dump() for item in page.items]
        pager = Pager(page.next) if page.next else None


def download_list(name: str, columns: str, fetch: Callable[[Pager], Page[ItemT]]) -> CsvResponse:
    header = columns.split()

    def rows(items: list[dict[str, Any]]) -> Iterator[list[Cell]]:
        return ([item[column] for column in header] for item in items)

    return download(name, header, (to_csv(rows(items)) for items in every_page(fetch)))


def download_series(
    name: str, header: Sequence[str], start_ms: int, read: Callable[[int, int], tuple[Ints, Columns]]
) -> CsvResponse:
    """`read` gives up to a number of frames from a time on. Only the header can hold users' text."""

    def pieces(from_ms: int) -> Iterator[str]:
        while True:
            times_ms, columns = read(from_ms, _CELLS_AT_ONCE // len(header))
            if not len(times_ms):
                return
            yield _numbers_as_csv(times_ms, columns)
            from_ms = int(times_ms[-1]) + 1

    return download(name, ["time", *header], pieces(start_ms))


def _numbers_as_csv(times_ms: Ints, columns: Columns) -> str:
    import polars as pl

    table = [pl.Series("time", times_ms).cast(pl.Datetime("ms"))]
    for index, (values, words) in enumerate(columns):
        column = pl.Series(str(index), values, pl.Float64, nan_to_null=True)
        table.append(column.replace_strict(words, default=None) if words else column)
    return pl.DataFrame(table).write_csv(
        include_header=False, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ", line_terminator="\r\n"
    )
