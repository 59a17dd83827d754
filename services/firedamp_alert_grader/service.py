"""The alert grader as a service."""

from collections.abc import Sequence

from sqlalchemy import Connection

from firedamp.runtime.service import Service
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.store.alarms import record_alarms
from firedamp_alert_grader.notifications.routing import queue_notices
from firedamp_alert_grader.notifications.sender import Sender
from firedamp_alert_grader.stage import AlertGrader


def _record(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    record_alarms(connection, envelopes)
    queue_notices(connection, envelopes)


SERVICE = Service(
    AlertGrader.name,
    AlertGrader,
    follows="signals",
    record=_record,
    tasks=(
        lambda backend: Sender(backend).deliver(),
        lambda backend: Sender(backend).report_health(),
        lambda backend: Sender(backend).tidy(),
    ),
)
