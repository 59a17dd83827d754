"""Site files and models by version, and which of them are in force for each site.

A change only adds a row to the history. The runner of ingest watches that history and puts SetupChanged on the topics,
so a change that is committed takes effect even if the process that made it dies.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Literal

from sqlalchemy import BigInteger, Column, Connection, Integer, LargeBinary, Select, Table, Text, func, select, tuple_
from sqlalchemy.exc import IntegrityError

from firedamp.clock import now_ms
from firedamp.errors import Conflict, InputError, NotFound
from firedamp.models import MANIFEST, WEIGHTS_SUFFIX, Model
from firedamp.site import Site, parse_site
from firedamp.store.metadata import metadata
from firedamp.store.upsert import upsert

ModelAction = Literal["promote", "shadow", "unshadow", "roll_back", "withdraw"]

site_files = Table(
    "site_files",
    metadata,
    Column("site", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("text", Text, nullable=False),
    info={"append_only": True},
)
model_files = Table(
    "model_files",
    metadata,
    Column("site", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
setups = Table(
    "setups",
    metadata,
    Column("site", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("site_version", Integer, nullable=False),
    Column("model_version", Text),
    Column("shadow_version", Text),
    Column("change", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("changed_ms", BigInteger, nullable=False),
    info={"append_only": True},
)


class StaleSetup(Conflict):
    """Someone else changed the setup first."""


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


def site_text(connection: Connection, site: str, version: int) -> str:
    query = select(site_files.c.text).where(site_files.c.site == site, site_files.c.version == version)
    text: str | None = connection.scalar(query)
    if text is None:
        raise InputError(f"The site {site} has no site file with version {version}.")
    return text


def stored_site(connection: Connection, site: str, version: int) -> Site:
    return _parse(site_text(connection, site, version))


def current_site(connection: Connection, site: str) -> Site | None:
    """One small query: a site file is parsed only once."""
    query = select(site_files.c.text).where(site_files.c.site == site).order_by(site_files.c.version.desc()).limit(1)
    text = connection.scalar(query)
    return None if text is None else _parse(text)


def current_sites(connection: Connection, names: Collection[str]) -> list[Site]:
    """One query for any number of sites, in order of name."""
    column = site_files.c
    latest = select(column.site, func.max(column.version)).where(column.site.in_(names)).group_by(column.site)
    query = select(column.text).where(tuple_(column.site, column.version).in_(latest)).order_by(column.site)
    return [_parse(text) for text in connection.scalars(query).all()]


def retired_targets(connection: Connection, sites: Collection[Site]) -> dict[str, list[str]]:
    """By site, the targets of its earlier files that are no longer among its sensors."""
    retired: dict[str, set[str]] = {site.site: set() for site in sites}
    query = select(site_files.c.site, site_files.c.text).where(site_files.c.site.in_(retired))
    for name, text in connection.execute(query) if sites else ():
        retired[name].update(_parse(text).targets)
    return {site.site: sorted(retired[site.site] - site.sensors.keys()) for site in sites}


def stored_model(connection: Connection, site: str, version: str, *, weights: bool = True) -> Model:
    query = select(model_files).where(model_files.c.site == site, model_files.c.version == version)
    if not weights:
        query = query.where(~model_files.c.name.endswith(WEIGHTS_SUFFIX))
    files = {row.name: bytes(row.content) for row in connection.execute(query)}
    if not files:
        raise NotFound(f"The site {site} has no model {version}. 'firedamp models list {site}' shows them.")
    return Model(files)


def list_models(connection: Connection, site: str) -> list[Model]:
    """Each holds only its manifest, which gives `.version` and `.manifest`. Oldest data first."""
    query = select(model_files.c.content).where(model_files.c.site == site, model_files.c.name == MANIFEST)
    models = [Model({MANIFEST: bytes(content)}) for content in connection.scalars(query)]
    return sorted(models, key=lambda model: model.manifest.data_end)


def add_model(connection: Connection, site: str, model: Model) -> str:
    """Store a model and give its version. It does nothing until it is shadowed or promoted."""
    model.check_whole()
    model.check_fits(stored_site(connection, site, published(connection, site).site_version))
    rows = [
        {"site": site, "version": model.version, "name": name, "content": data} for name, data in model.files.items()
    ]
    upsert(connection, model_files, rows, replace=False)
    return model.version


def publish_site(
    connection: Connection, text: str, user: str, reason: str, base_version: int | None = None
) -> SetupRecord:
    """Put a site file in force. With `base_version`, refuse if it was edited from one that is no longer in force."""
    site = _parse(text)
    before = current_setup(connection, site.site) or SetupRecord(site.site)
    if base_version not in (None, before.site_version):
        raise StaleSetup(f"Version {before.site_version} is in force, not {base_version}. Make the change on that one.")
    if before.revision and site_text(connection, site.site, before.site_version) == text:
        return before

    # Limits must stay changeable, so a model that no longer fits gives way, and the history says so.
    models = {before.model_version, before.shadow_version}
    unfit = sorted(model.version for model in list_models(connection, site.site) if not _fits(model, site))
    withdrawn = "".join(f"; withdrew model {version}, which no longer fits" for version in unfit if version in models)
    after = replace(
        before,
        site_version=before.site_version + 1,
        model_version=None if before.model_version in unfit else before.model_version,
        shadow_version=None if before.shadow_version in unfit else before.shadow_version,
    )
    record = _append(connection, after, f"Published site file {after.site_version}{withdrawn}", user, reason)
    connection.execute(site_files.insert(), {"site": site.site, "version": record.site_version, "text": text})
    return record


def change_model(
    connection: Connection, site: str, action: ModelAction, version: str | None, user: str, reason: str
) -> SetupRecord:
    """`promote` and `shadow` take a version; `promote` without one takes the model that is shadowing."""
    before = published(connection, site)
    model, shadow = before.model_version, before.shadow_version
    match action:
        case "promote" | "shadow":
            version = version or (shadow if action == "promote" else None)
            if version is None:
                raise InputError(f"Name the model to {action}.")
            model, shadow = (version, shadow) if action == "promote" else (model, version)
            change = f"Promoted model {version}" if action == "promote" else f"Put model {version} in shadow"
        case "unshadow":
            shadow, change = None, f"Took model {shadow} out of shadow"
        case "withdraw":
            model, change = None, f"Withdrew model {model}"
        case "roll_back":
            model = _model_before(setup_history(connection, site))
            change = f"Rolled back to model {model}" if model else "Rolled back to no model"
    after = replace(before, model_version=model, shadow_version=None if shadow == model else shadow)
    for name in filter(None, (model, shadow)):
        site_file = stored_site(connection, site, before.site_version)
        stored_model(connection, site, name, weights=False).check_fits(site_file)
    return before if after == before else _append(connection, after, change, user, reason)


def _model_before(history: list[SetupRecord]) -> str | None:
    """Rolling back twice goes back two models, not to the one that was just rejected."""
    trail: list[str | None] = []
    for record in history:
        if record.model_version in trail:
            del trail[trail.index(record.model_version) :]
        trail.append(record.model_version)
    if len(trail) < 2:
        raise InputError(f"The site {history[0].site} has no model in force to roll back from.")
    return trail[-2]


def _append(connection: Connection, setup: SetupRecord, change: str, user: str, reason: str) -> SetupRecord:
    record = replace(setup, revision=setup.revision + 1, change=change, user=user, reason=reason, changed_ms=now_ms())
    try:
        connection.execute(setups.insert(), asdict(record))
    except IntegrityError as error:
        raise StaleSetup(f"Someone else has just changed the setup of {setup.site}. Look at it again.") from error
    return record


def published(connection: Connection, site: str) -> SetupRecord:
    record = current_setup(connection, site)
    if record is None:
        raise NotFound(f"There is no site called {site}. 'firedamp sites publish' adds one.")
    return record


def _fits(model: Model, site: Site) -> bool:
    try:
        model.check_fits(site)
    except InputError:
        return False
    return True


def _records(connection: Connection, query: Select) -> list[SetupRecord]:  # type: ignore[type-arg]
    return [SetupRecord(**row) for row in connection.execute(query).mappings()]


_parse = lru_cache(maxsize=4096)(parse_site)
