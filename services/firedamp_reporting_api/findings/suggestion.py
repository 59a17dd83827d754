"""Firedamp's own cause of an exceedance, which is offered to whoever signs its finding."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from firedamp.schemas.causes import CAUSE_KINDS
from firedamp.schemas.detections import Exceedance
from firedamp.schemas.reasons import Code
from firedamp.store.alarms import alarm_of
from firedamp.store.tables import alarms, events
from firedamp_presentation.causes import cause_text
from firedamp_presentation.language import _
from firedamp_presentation.sentences import sentence
from firedamp_reporting_api.store.networks import networks_of

_KIND_OF_CODE = {Code[f"CAUSE_{kind.upper()}"].name: kind for kind in CAUSE_KINDS} | {
    Code.CAUSE_AIR_STOPPED.name: "air_loss",
    Code.CAUSE_AIR_REVERSED.name: "air_loss",
    Code.CAUSE_CUTTING_TENTATIVE.name: "cutting",
    Code.CAUSE_GAS_JUMPED.name: "unknown",
}


class Suggestion(NamedTuple):
    cause: str | None = None  # none where Firedamp has looked for no cause
    why: str = ""


def suggest_cause(connection: Connection, site: str, row: Exceedance) -> Suggestion:
    if row.label == "likely_gas_test":
        return Suggestion("gas_test", _("It has the shape of a test with gas, and no other meter reached a limit."))
    if row.direction == "low":
        return Suggestion()
    return _of_event(connection, site, row) or _of_alarm(connection, site, row) or Suggestion()


def _of_event(connection: Connection, site: str, row: Exceedance) -> Suggestion | None:
    """An event is explained at the meter that began it."""
    begun = select(events.c.event_id).filter_by(site=site, start_ms=row.start_ms)
    for network in networks_of(connection, site, connection.scalars(begun).all()):
        if network.causes and network.target == row.sensor:
            return Suggestion(network.causes[0].kind, cause_text(network.causes[:1]))
    return None


def _of_alarm(connection: Connection, site: str, row: Exceedance) -> Suggestion | None:
    raised = select(alarms).filter_by(site=site, kind="limit", sensor=row.sensor)
    raised = raised.where(alarms.c.since_ms.between(row.start_ms, row.end_ms)).order_by(alarms.c.since_ms)
    for alarm in map(alarm_of, connection.execute(raised.limit(1)).all()):
        for english, reason in zip(alarm.why, alarm.why_codes, strict=False):
            if reason and (kind := _KIND_OF_CODE.get(reason.code.upper())):
                return Suggestion(kind, sentence(reason, english))
    return None
