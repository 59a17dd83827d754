"""How to read the site's exports, where they do not say so themselves."""

from typing import Literal

from pydantic import Field

from firedamp.site.section import Section

DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]


class FileSettings(Section):
    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    sheet: str | None = None
    time_column: str | None = None
    # Of a long file, which has a row for each reading or each station.
    sensor_column: str | tuple[str, ...] | None = None
    value_column: str | tuple[str, ...] | None = None
    # By a column's title, or a word at either end of several titles: the codes of a good reading.
    validity: dict[str, Literal["ignore"] | tuple[bool | int | str, ...]] = Field(default_factory=dict)
