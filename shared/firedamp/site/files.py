"""How to read the site's exports, where they do not say so themselves."""

from typing import Literal

from firedamp.site.section import Section

DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]


class FileSettings(Section):
    encoding: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    sheet: str | None = None
    time_column: str | None = None
    # Of a long file, which has a row for each reading.
    sensor_column: str | None = None
    value_column: str | None = None
