"""The three tables of a series, and the levels of its pages."""

from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Table, Text

from firedamp.store.metadata import metadata

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
CHUNK_MS = 90 * DAY_MS  # of a hypertable


class Level(NamedTuple):
    width_ms: int  # of a bucket
    page_ms: int


FRAMES = Level(1, 10 * MINUTE_MS)
# Each width divides the next. Close steps bound how much a query reads beyond what it answers.
ROLL_UPS = (
    Level(MINUTE_MS, HOUR_MS),
    Level(5 * MINUTE_MS, 4 * HOUR_MS),
    Level(30 * MINUTE_MS, DAY_MS),
    Level(3 * HOUR_MS, 6 * DAY_MS),
)


class History:
    def __init__(self, name: str) -> None:
        self.heads = Table(
            f"{name}_heads",
            metadata,
            Column("site", Text, primary_key=True),
            Column("tail_frames", Integer, nullable=False),
            Column("grid", LargeBinary, nullable=False),
        )
        self.tails = Table(
            f"{name}_tails",
            metadata,
            Column("site", Text, primary_key=True),
            Column("start_ms", BigInteger, primary_key=True),
            Column("grid", LargeBinary, nullable=False),
        )
        self.pages = Table(
            f"{name}_pages",
            metadata,
            Column("site", Text, primary_key=True),
            Column("width_ms", Integer, primary_key=True),
            Column("start_ms", BigInteger, primary_key=True),
            Column("stored_ms", BigInteger, nullable=False),  # wall clock, for retention
            Column("grid", LargeBinary, nullable=False),
            info={"hypertable": ("start_ms", CHUNK_MS)},
        )
