"""Reads site files and models by version, and which of them are in force for each site."""

from dataclasses import dataclass
from functools import lru_cache

import structlog
from sqlalchemy import Connection, Select, func, select

from firedamp.errors import InputError, NotFound
from firedamp.models import WEIGHTS_SUFFIX, Model
from firedamp.site import Site
from firedamp.site.loader import parse_stored_site
from firedamp.store.tables import model_files, setups, site_files

log = structlog.get_logger()


@dataclass(frozen=True)
class SetupRecord:
    """One line of a site's history: what is in force from `changed_ms`, and who made it so."""

    site: str
    revision: int = 0
    site_version: int = 0
    model_version: str | None = None
    shadow_version: str | None = None
    change: str = ""  # in words
    user: str = ""
    reason: str = ""
    changed_ms: int = 0


def current_setups(connection: Connection) -> list[SetupRecord]:
    latest = select(setups.c.site, func.max(setups.c.revision).label("revision")).group_by(setups.c.site).subquery()
    query = select(setups).join(latest, (setups.c.site == latest.c.site) & (setups.c.revision == latest.c.revision))
    return _records(connection, query.order_by(setups.c.site))


def setups_stamp(connection: Connection) -> tuple[int, int | None]:
    """It differs after any change of any site's setup, and costs far less to ask for than `current_setups`."""
    count, latest_ms = connection.execute(select(func.count(), func.max(setups.c.changed_ms))).one()
    return count, latest_ms


def current_setup(connection: Connection, site: str) -> SetupRecord | None:
    query = select(setups).where(setups.c.site == site).order_by(setups.c.revision.desc()).limit(1)
    return next(iter(_records(connection, query)), None)


def setup_history(connection: Connection, site: str) -> list[SetupRecord]:
    """Oldest first."""
    return _records(connection, select(setups).where(setups.c.site == site).order_by(setups.c.revision))


def site_versions(connection: Connection, site: str) -> dict[int, int]:
    """When each version of the site file came into force, oldest first."""
    since_ms: dict[int, int] = {}
    for record in setup_history(connection, site):  # a change of model repeats the site file's version
        since_ms.setdefault(record.site_version, record.changed_ms)
    return since_ms


def site_text(connection: Connection, site: str, version: int) -> str:
    query = select(site_files.c.text).where(site_files.c.site == site, site_files.c.version == version)
    text: str | None = connection.scalar(query)
    if text is None:
        raise InputError(f"The site {site} has no site file with version {version}.")
    return text


def stored_site(connection: Connection, site: str, version: int) -> Site:
    return parse_cached(site_text(connection, site, version))


def current_site(connection: Connection, site: str) -> Site | None:
    """One small query: a site file is parsed only once."""
    query = select(site_files.c.text).where(site_files.c.site == site).order_by(site_files.c.version.desc()).limit(1)
    text = connection.scalar(query)
    return None if text is None else parse_cached(text)


def stored_model(connection: Connection, site: str, version: str, *, weights: bool = True) -> Model:
    query = select(model_files).where(model_files.c.site == site, model_files.c.version == version)
    if not weights:
        query = query.where(~model_files.c.name.endswith(WEIGHTS_SUFFIX))
    files = {row.name: bytes(row.content) for row in connection.execute(query)}
    if not files:
        raise NotFound(f"The site {site} has no model {version}. 'firedamp models list {site}' shows them.")
    return Model(files)


def _records(connection: Connection, query: Select) -> list[SetupRecord]:  # type: ignore[type-arg]
    return [SetupRecord(**row) for row in connection.execute(query).mappings()]


@lru_cache(maxsize=4096)
def parse_cached(text: str) -> Site:
    """Only for text from the store, which was checked when it was published."""
    site, skipped = parse_stored_site(text)
    if skipped:
        keys = [".".join(map(str, place)) for place in skipped]
        log.warning("skipped what a later release wrote in a site file", site=site.site, keys=keys[:20])
    return site
