"""Site files and models by version, and which of them are in force for each site.

A change only adds a row to the history. The runner of ingest watches that history and puts SetupChanged on the topics,
so a change that is committed takes effect even if the process that made it dies.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import asdict, replace
from typing import Any, Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, func, select, tuple_
from sqlalchemy.exc import IntegrityError

from firedamp.clock import now_ms
from firedamp.errors import Conflict, InputError, NotFound
from firedamp.models import MANIFEST, Model
from firedamp.site import Site, parse_site
from firedamp.site.loader import Skipped
from firedamp.store.setups import (
    SetupRecord,
    current_setup,
    current_setups,
    parse_cached,
    setup_history,
    site_text,
    stored_model,
    stored_site,
)
from firedamp.store.tables import model_files, setups, site_files
from firedamp.store.upsert import upsert
from firedamp_presentation.changes import describe_setup_change, describe_site_changes, describe_withdrawals
from firedamp_presentation.language import _, current_language, use_language
from firedamp_presentation.wording import UTC, listed

ModelAction = Literal["promote", "shadow", "unshadow", "roll_back", "withdraw"]


class StaleSetup(Conflict):
    """Someone else changed the setup first."""


def current_sites(connection: Connection, names: Collection[str]) -> list[Site]:
    """One query for any number of sites, in order of name."""
    column = site_files.c
    latest = select(column.site, func.max(column.version)).where(column.site.in_(names)).group_by(column.site)
    query = select(column.text).where(tuple_(column.site, column.version).in_(latest)).order_by(column.site)
    return [parse_cached(text) for text in connection.scalars(query).all()]


def zone_of(connection: Connection, site: str | None) -> ZoneInfo:
    """For what belongs to no site, the zone that all sites share. UTC if they share none."""
    names = [site] if site else [setup.site for setup in current_setups(connection)]
    zones = {found.timezone for found in current_sites(connection, names)}
    return zones.pop() if len(zones) == 1 else UTC


def last_site_with(connection: Connection, site: str, sensor: str) -> Site | None:
    """The newest version of the site file that has this sensor."""
    texts = connection.scalars(select(site_files.c.text).filter_by(site=site).order_by(site_files.c.version.desc()))
    return next((found for found in map(parse_cached, texts.all()) if sensor in found.sensors), None)


def retired_targets(connection: Connection, sites: Collection[Site]) -> dict[str, list[str]]:
    """By site, the targets of its earlier files that are no longer among its sensors."""
    retired: dict[str, set[str]] = {site.site: set() for site in sites}
    query = select(site_files.c.site, site_files.c.text).where(site_files.c.site.in_(retired))
    for name, text in connection.execute(query) if sites else ():
        retired[name].update(parse_cached(text).targets)
    return {site.site: sorted(retired[site.site] - site.sensors.keys()) for site in sites}


def list_models(connection: Connection, site: str) -> list[Model]:
    """Each holds only its manifest, which gives `.version` and `.manifest`. Oldest data first."""
    query = select(model_files.c.content).where(model_files.c.site == site, model_files.c.name == MANIFEST)
    models = [Model({MANIFEST: bytes(content)}) for content in connection.scalars(query)]
    return sorted(models, key=lambda model: model.manifest.data_end)


def add_model(connection: Connection, site: str, model: Model) -> str:
    """Store a model and give its version. It does nothing until it is shadowed or promoted."""
    model.check_whole()
    _check_trained_for(model, site)
    model.check_fits(stored_site(connection, site, required_setup(connection, site).site_version))
    rows = [
        {"site": site, "version": model.version, "name": name, "content": data} for name, data in model.files.items()
    ]
    upsert(connection, model_files, rows, replace=False)
    return model.version


def publish_site(
    connection: Connection,
    text: str,
    user: str,
    reason: str,
    base_version: int | None = None,
    keeping: Skipped | None = None,
) -> SetupRecord:
    """Put a site file in force. With `base_version`, refuse if it was edited from one that is no longer in force."""
    site = parse_site(text, keeping=keeping)
    before = current_setup(connection, site.site) or SetupRecord(site.site)
    check_base_version(connection, site.site, base_version)
    if before.revision and site_text(connection, site.site, before.site_version) == text:
        return before

    # Limits must stay changeable, so a model that no longer fits gives way, and the history says so.
    unfit = models_that_give_way(connection, site)
    withdrawn = "".join(f"; withdrew model {version}, which no longer fits" for version in unfit)
    with use_language("en"):  # it is stored
        changed = _changed_since(connection, site, before.site_version)
    after = replace(
        before,
        site_version=before.site_version + 1,
        model_version=None if before.model_version in unfit else before.model_version,
        shadow_version=None if before.shadow_version in unfit else before.shadow_version,
    )
    record = _append(connection, after, f"Published site file {after.site_version}{changed}{withdrawn}", user, reason)
    connection.execute(site_files.insert(), {"site": site.site, "version": record.site_version, "text": text})
    return record


def check_base_version(connection: Connection, site: str, base_version: int | None) -> None:
    setup = current_setup(connection, site) or SetupRecord(site)
    if base_version is not None and base_version != setup.site_version:
        raise StaleSetup(_why_stale(connection, setup, base_version))


def models_that_give_way(connection: Connection, site: Site) -> list[str]:
    """Those in force or in shadow that do not fit this site file."""
    setup = current_setup(connection, site.site) or SetupRecord(site.site)
    in_use = (
        it for it in list_models(connection, site.site) if it.version in (setup.model_version, setup.shadow_version)
    )
    return sorted(model.version for model in in_use if not _fits(model, site))


def site_differences(before: Site, after: Site) -> dict[str, dict[str, Any]]:
    """Each key that changed, such as 'sensors.MM116.warning', with both values."""
    return dict(_differences(before.model_dump(mode="json"), after.model_dump(mode="json")))


def _differences(before: Any, after: Any, *place: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _differences(before.get(key), after.get(key), *place, key)
    elif before != after:
        yield ".".join(place), {"before": before, "after": after}


def _changed_since(connection: Connection, site: Site, version: int) -> str:
    changes = version and describe_site_changes(site_differences(stored_site(connection, site.site, version), site))
    return f" ({listed(changes)})" if changes else ""


def change_for_reader(connection: Connection, site: str, english: str) -> str:
    """An entry of the site's history, which is stored in English, in the current language."""
    if current_language() == "en":
        return english
    change = describe_setup_change(english)
    if published := re.match(r"Published site file (\d+) \(", english):
        version = int(published[1])
        change += _changed_since(connection, stored_site(connection, site, version), version - 1)
    return "; ".join([change, *describe_withdrawals(english)])


def _why_stale(connection: Connection, setup: SetupRecord, base_version: int) -> str:
    if base_version == 0:
        return _("There is already a site called %(site)s. Change it under its Setup.") % {"site": setup.site}
    if not 0 < base_version < setup.site_version:
        return _("The site file of %(site)s has no version %(version)s.") % {
            "site": setup.site,
            "version": base_version,
        }
    changed = _changed_since(connection, stored_site(connection, setup.site, setup.site_version), base_version)
    newer = {"version": setup.site_version, "changes": changed}
    return _("Version %(version)s is in force now%(changes)s. Make your change on that one.") % newer


def _check_trained_for(model: Model, site: str) -> None:
    if model.manifest.site != site:
        problem = _("This model was trained for %(other)s, not %(site)s. Train one on %(site)s's readings.")
        raise InputError(problem % {"other": model.manifest.site, "site": site})


def change_model(
    connection: Connection, site: str, action: ModelAction, version: str | None, user: str, reason: str
) -> SetupRecord:
    """`promote` and `shadow` take a version; `promote` without one takes the model that is shadowing."""
    before = required_setup(connection, site)
    model, shadow = before.model_version, before.shadow_version
    match action:
        case "promote" | "shadow":
            version = version or (shadow if action == "promote" else None)
            if version is None:
                raise InputError(f"Name the model to {action}.")
            _check_trained_for(stored_model(connection, site, version, weights=False), site)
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
        raise InputError(_("The site %(site)s has no model in force to roll back from.") % {"site": history[0].site})
    return trail[-2]


def _append(connection: Connection, setup: SetupRecord, change: str, user: str, reason: str) -> SetupRecord:
    record = replace(setup, revision=setup.revision + 1, change=change, user=user, reason=reason, changed_ms=now_ms())
    try:
        connection.execute(setups.insert(), asdict(record))
    except IntegrityError as error:
        problem = _("Someone else has just changed the setup of %(site)s. Look at it again.")
        raise StaleSetup(problem % {"site": setup.site}) from error
    return record


def required_setup(connection: Connection, site: str) -> SetupRecord:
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
