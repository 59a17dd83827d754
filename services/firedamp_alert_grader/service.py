"""The alert grader, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp.schemas.topics import SIGNALS
from firedamp_alert_grader.notifications.routing import queue_notices
from firedamp_alert_grader.notifications.sender import NotificationSender
from firedamp_alert_grader.out_of_service import restate_service
from firedamp_alert_grader.stage import AlertGrader
from firedamp_alert_grader.store import record_alarms
from firedamp_alert_grader.watchdog import StageWatchdog

SERVICE = Service(
    AlertGrader.name,
    AlertGrader,
    follows=SIGNALS,
    recorders=(record_alarms, queue_notices),
    stage_tasks=(StageWatchdog,),
    tasks=(
        restate_service,
        lambda backend: NotificationSender(backend).deliver(),
        lambda backend: NotificationSender(backend).report_health(),
        lambda backend: NotificationSender(backend).tidy(),
    ),
)
