"""The alert grader, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp.schemas.topics import SIGNALS
from firedamp_alert_grader.notifications.routing import queue_notices
from firedamp_alert_grader.notifications.sender import Sender
from firedamp_alert_grader.outages import restate_service
from firedamp_alert_grader.stage import AlertGrader
from firedamp_alert_grader.store import record_alarms

SERVICE = Service(
    AlertGrader.name,
    AlertGrader,
    follows=SIGNALS,
    recorders=(record_alarms, queue_notices),
    tasks=(
        restate_service,
        lambda backend: Sender(backend).deliver(),
        lambda backend: Sender(backend).report_health(),
        lambda backend: Sender(backend).tidy(),
    ),
)
