"""The site, and the sensor, that a route's path names."""

from typing import Annotated

from fastapi import Depends
from sqlalchemy import Connection

from firedamp.errors import NotFound
from firedamp.site import Sensor, Site
from firedamp.store import setups
from firedamp.web import AnyCaller, TheBackend, require


def current_site(connection: Connection, site: str) -> Site:
    if (found := setups.current_site(connection, site)) is None:
        raise NotFound(f"There is no site called {site}.")
    return found


def sensor_of(site: Site, name: str) -> Sensor:
    if name not in site.sensors:
        raise NotFound(f"The site {site.site} has no sensor called {name}.")
    return site.sensors[name]


def _readable_site(caller: AnyCaller, site: str, backend: TheBackend) -> Site:
    require(caller, "read", site)
    with backend.engine.connect() as connection:
        return current_site(connection, site)


# The site file in force. Whoever may not read the site is refused, and does not learn whether it exists.
TheSite = Annotated[Site, Depends(_readable_site)]
