"""The site files in force, as the sources need them."""

import asyncio
import threading
import time

from sqlalchemy import Engine

from firedamp.outages import OUTAGES, Unavailable
from firedamp.site import Site
from firedamp.store.setups import current_setups, setups_stamp, stored_site

CACHE_S = 1.0


class SiteCache:
    """While the database is down, the last answer holds, so that readings still come in."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._stamp: object = None
        self._versions: dict[str, int] = {}
        self._sites: dict[str, Site] = {}
        self._stale_at_s = 0.0
        self._reading = threading.Lock()

    async def among(self, names: set[str]) -> dict[str, Site]:
        """Those of them that are published. Raises Unavailable if it cannot tell."""
        if not names <= (await self.all()).keys():
            await self._refresh()  # One may have been published a moment ago.
        return {name: self._sites[name] for name in names if name in self._sites}

    async def all(self) -> dict[str, Site]:
        if time.monotonic() >= self._stale_at_s:
            try:
                await self._refresh()
            except Unavailable:
                self._stale_at_s = time.monotonic() + CACHE_S
        return self._sites

    async def _refresh(self) -> None:
        self._stale_at_s = time.monotonic() + CACHE_S
        try:
            await asyncio.to_thread(self._read_if_changed)
        except OUTAGES as error:
            raise Unavailable("The database does not answer.") from error

    def _read_if_changed(self) -> None:
        with self._engine.connect() as connection, self._reading:
            if (stamp := setups_stamp(connection)) == self._stamp:
                return
            versions = {setup.site: setup.site_version for setup in current_setups(connection)}
            changed = versions.items() - self._versions.items()
            self._sites = self._sites | {
                name: stored_site(connection, name, version).measured for name, version in changed
            }
            self._versions, self._stamp = versions, stamp
