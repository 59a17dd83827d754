"""The topics of `firedamp run`, as one table. A stage's messages enter it in the transaction that moves its cursor."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table, Text

from firedamp.store.metadata import metadata

log = Table(
    "log",
    metadata,
    Column("offset", Integer, primary_key=True),
    Column("topic", Text, nullable=False),
    Column("site", Text, nullable=False),
    Column("sent_ms", BigInteger, nullable=False),
    Column("value", LargeBinary, nullable=False),
    Index(None, "topic", "offset"),
    sqlite_autoincrement=True,  # an offset is never used twice, even once the table has been emptied
)
