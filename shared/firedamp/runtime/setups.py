"""Turning SetupChanged into the site file and models that it names."""

from functools import lru_cache

from sqlalchemy import Engine

from firedamp.models import Model
from firedamp.runtime.stage import Setup
from firedamp.schemas.control import SetupChanged
from firedamp.store.setups import SetupRecord, current_setup, setup_history, site_versions, stored_model, stored_site


def announcement(record: SetupRecord) -> SetupChanged:
    return SetupChanged(
        site_version=record.site_version,
        model_version=record.model_version,
        shadow_version=record.shadow_version,
        revision=record.revision,
    )


class SetupSource:
    def __init__(self, engine: Engine, *, weights: bool) -> None:
        self._engine, self._weights = engine, weights

    def current(self, site: str) -> SetupChanged | None:
        if "\0" in site:  # PostgreSQL cannot even be asked for such a name
            return None
        with self._engine.connect() as connection:
            record = current_setup(connection, site)
        return None if record is None else announcement(record)

    def is_stored(self, site: str, change: SetupChanged) -> bool:
        with self._engine.connect() as connection:
            return "\0" not in site and change in map(announcement, setup_history(connection, site))

    def fetch(self, site: str, change: SetupChanged) -> Setup:
        with self._engine.connect() as connection:
            site_file = stored_site(connection, site, change.site_version)
        return Setup(site_file, self._model(site, change.model_version), self._model(site, change.shadow_version))

    def versions(self, site: str) -> dict[int, int]:
        with self._engine.connect() as connection:
            return site_versions(connection, site)

    def _model(self, site: str, version: str | None) -> Model | None:
        return _cached_model(self._engine, site, version, self._weights) if version else None


@lru_cache(maxsize=32)
def _cached_model(engine: Engine, site: str, version: str, weights: bool) -> Model:
    with engine.connect() as connection:
        return stored_model(connection, site, version, weights=weights)
