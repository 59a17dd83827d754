"""The site files in force, as the sources need them."""

import asyncio
import time

from sqlalchemy import Engine

from firedamp.outages import OUTAGES, Unavailable
from firedamp.site import Site
from firedamp.store.setups import current_setups, stored_site

REMEMBER_S = 1.0


class Sites:
    """While the database is down, the last answer holds, so that readings still come in."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._versions: dict[str, tuple[int, Site]] = {}
        self._sites: dict[str, Site] = {}
        self._stale_at = 0.0

    async def find(self, name: str) -> Site | None:
        """Raises Unavailable if it cannot tell."""
        return (await self.among({name})).get(name)

    async def among(self, names: set[str]) -> dict[str, Site]:
        """Those of them that are published. Raises Unavailable if it cannot tell."""
        if names - (await self.all()).keys():
            await self._refresh()  # One may have been published a moment ago.
        return {name: self._sites[name] for name in names if name in self._sites}

    async def all(self) -> dict[str, Site]:
        if time.monotonic() >= self._stale_at:
            try:
                await self._refresh()
            except Unavailable:
                self._stale_at = time.monotonic() + REMEMBER_S
        return self._sites

    async def _refresh(self) -> None:
        self._stale_at = time.monotonic() + REMEMBER_S
        try:
            self._versions = await asyncio.to_thread(self._read)
        except OUTAGES as error:
            raise Unavailable("The database does not answer.") from error
        self._sites = {name: site for name, (_, site) in self._versions.items()}

    def _read(self) -> dict[str, tuple[int, Site]]:
        versions = dict(self._versions)
        with self._engine.connect() as connection:
            for setup in current_setups(connection):
                name, version = setup.site, setup.site_version
                if name not in versions or versions[name][0] != version:
                    versions[name] = version, stored_site(connection, name, version)
        return versions
