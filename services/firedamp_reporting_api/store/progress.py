"""How far the stages have come with one site."""

from sqlalchemy import Connection, select

from firedamp.store.progress import Cursor
from firedamp.store.tables import checkpoints, cursors


def site_cursors(connection: Connection, site: str) -> dict[str, Cursor]:
    """By service, for the stages that have heard of the site. All topics put a site in the same partition."""
    partition = select(checkpoints.c.partition).where(checkpoints.c.site == site).limit(1).scalar_subquery()
    rows = connection.execute(select(cursors).where(cursors.c.partition == partition)).mappings()
    return {row["service"]: Cursor(**row) for row in rows}
