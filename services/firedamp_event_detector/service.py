"""The event detector, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp_event_detector.earlier_rows import complete_earlier_rows
from firedamp_event_detector.stage import EventDetector
from firedamp_event_detector.store import record_advisories, record_events, record_exceedances, record_unobserved

SERVICE = Service(
    EventDetector.name,
    EventDetector,
    recorders=(record_exceedances, record_events, record_unobserved, record_advisories),
    tasks=(complete_earlier_rows,),
    max_delay_s=3,
    catches_up=True,
)
