"""A change is made against the version that its author saw: an answer's ETag, sent back as If-Match.

A version is the number of the newest entry of the audit log, so the entries after it are what the author has not seen.
Only those about the same thing refuse a change. An alarm also changes by itself, so its version is its revision.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import Depends, Header, HTTPException, Response
from sqlalchemy import ColumnElement, Connection, Row, select

from firedamp.store.tables import audit_log
from firedamp_presentation.changes import describe_action, describe_details
from firedamp_presentation.language import _
from firedamp_presentation.sentences import paragraph
from firedamp_presentation.wording import moment
from firedamp_reporting_api.dependencies import AnyCaller, TheBackend
from firedamp_reporting_api.store import audit
from firedamp_reporting_api.store.setups import zone_of

_Entry = Row[*tuple[Any, ...]]
_METER_ACTIONS = ("meter.move", "meter.replace", "meter.retire", "meter.take_out_of_service", "meter.return_to_service")
_FACE_ACTIONS = ("face.close", "face.reopen")
_MODEL_ACTIONS = ("model.promote", "model.shadow", "model.unshadow", "model.roll_back", "model.withdraw")
_MOST_LISTED = 8


def set_version(response: Response, version: int) -> None:
    response.headers["ETag"] = f'"{version}"'


def _give_version(_caller: AnyCaller, backend: TheBackend, response: Response) -> None:
    with backend.engine.connect() as connection:
        set_version(response, audit.newest_entry_id(connection))


# For a route's `dependencies`. They run first, so the version is never newer than what the route then reads.
GIVES_VERSION = [Depends(_give_version)]


def stale(*changes: str) -> HTTPException:
    return HTTPException(412, "\n".join([_("This has changed since you opened it."), *changes]))


@dataclass(frozen=True)
class Precondition:
    """Call a check first in the transaction that makes the change. Other changes then wait for its end."""

    version: int | None  # none if the caller sent none

    def check_setup(self, connection: Connection, site: str) -> None:
        """The site file and the models."""
        self._check(connection, site, audit_log.c.action.in_(("site.publish", *_MODEL_ACTIONS)))

    def check_face(self, connection: Connection, site: str) -> None:
        self._check(connection, site, audit_log.c.action.in_(_FACE_ACTIONS))

    def check_meter(self, connection: Connection, site: str, sensor: str) -> None:
        """Models count, since they decide what else a change of a meter does."""

        def concerns_it(entry: _Entry) -> bool:
            if entry.action == "site.publish":
                return any(f"{place}.".startswith(f"sensors.{sensor}.") for place in entry.details.get("changes", ()))
            return entry.action in _MODEL_ACTIONS or entry.subject == sensor

        actions = ("site.publish", *_METER_ACTIONS, *_MODEL_ACTIONS)
        self._check(connection, site, audit_log.c.action.in_(actions), concerns_it)

    def check_plan(self, connection: Connection, site: str) -> None:
        """A meter that has been moved or removed counts, since its old place would be saved again."""

        def concerns_it(entry: _Entry) -> bool:
            if entry.action == "site.publish":
                changes = entry.details.get("changes", {}).items()
                of_sensors = (change for place, change in changes if place.startswith(("sensors.", "derived.")))
                return any(isinstance(it["before"], dict) and it["after"] is None for it in of_sensors)
            return True

        about = audit_log.c.action.startswith("plan.") | audit_log.c.action.in_(
            ("site.publish", "meter.move", "meter.retire")
        )
        self._check(connection, site, about, concerns_it)

    def check_calibration(self, connection: Connection, site: str, calibration_id: int) -> None:
        about = audit_log.c.action == "meter.complete_calibration"
        self._check(connection, site, about, lambda entry: entry.details["calibration_id"] == calibration_id)

    def check_finding(self, connection: Connection, site: str, exceedance_id: str) -> None:
        about = audit_log.c.action.startswith("finding.")
        self._check(connection, site, about, lambda entry: entry.details["exceedance_id"] == exceedance_id)

    def check_user(self, connection: Connection, name: str) -> None:
        self._check(connection, None, audit_log.c.action.startswith("user.") & (audit_log.c.subject == name))

    def _check(
        self,
        connection: Connection,
        site: str | None,
        about: ColumnElement[bool],
        concerns_it: Callable[[_Entry], bool] = lambda _entry: True,
    ) -> None:
        audit.lock(connection)
        if self.version is None:
            return
        if self.version > audit.newest_entry_id(connection):
            raise stale(_("The records were restored from a backup, or the version is not one of theirs."))
        newer = select(audit_log).filter_by(site=site).where(audit_log.c.entry_id > self.version, about)
        unseen = list(filter(concerns_it, connection.execute(newer.order_by(audit_log.c.entry_id))))
        if unseen:
            zone = zone_of(connection, site)
            raise stale(*(_describe(entry, zone) for entry in unseen[-_MOST_LISTED:]))


def _describe(entry: _Entry, zone: ZoneInfo) -> str:
    what = paragraph(describe_action(entry.action, entry.subject), *describe_details(entry.details, zone))
    return f"{entry.who}, {moment(entry.at_ms, zone)}: {what}"


async def _precondition(
    if_match: Annotated[str, Header(description="The `ETag` of what was read. 412 if that has changed since.")] = "*",
) -> Precondition:
    if if_match == "*":
        return Precondition(None)
    # A proxy that compresses an answer marks its tag as weak.
    if tag := re.fullmatch(r'(?:W/)?"?([0-9]{1,9})"?', if_match):
        return Precondition(int(tag[1]))
    raise HTTPException(412, 'If-Match takes one ETag as an answer gave it, such as "412".')


IfMatch = Annotated[Precondition, Depends(_precondition)]
