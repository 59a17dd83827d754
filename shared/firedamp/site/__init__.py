"""The site file: one longwall or heading, its sensors and the parameters of each stage."""

from firedamp.site.loader import load_site, parse_site
from firedamp.site.model import Site
from firedamp.site.sensor import SUBSYSTEMS, Limit, Sensor

__all__ = ["SUBSYSTEMS", "Limit", "Sensor", "Site", "load_site", "parse_site"]
