"""The event detector, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp.store.events import record_events
from firedamp.store.register import record_exceedances
from firedamp.store.unobserved import record_unobserved
from firedamp_event_detector.stage import EventDetector

SERVICE = Service(
    EventDetector.name, EventDetector, recorders=(record_exceedances, record_events, record_unobserved), catches_up=True
)
