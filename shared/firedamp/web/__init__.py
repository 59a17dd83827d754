"""What the reporting API and ingest's HTTP route have in common."""

from firedamp.web.app import install
from firedamp.web.callers import (
    AnyCaller,
    MayAdminister,
    MayAdministerAll,
    MaybeCaller,
    MayEngineer,
    MayOperate,
    MayRead,
    TheBackend,
    require,
)
from firedamp.web.guard import allow_body
from firedamp.web.paging import Page, Pager, Paging
from firedamp.web.times import TimeIn, TimeOut, format_time

__all__ = [
    "AnyCaller",
    "MayAdminister",
    "MayAdministerAll",
    "MayEngineer",
    "MayOperate",
    "MayRead",
    "MaybeCaller",
    "Page",
    "Pager",
    "Paging",
    "TheBackend",
    "TimeIn",
    "TimeOut",
    "allow_body",
    "format_time",
    "install",
    "require",
]
