"""The forecaster, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp.store.conditions import record_conditions
from firedamp_forecaster.stage import Forecaster
from firedamp_forecaster.store import record_forecasts

SERVICE = Service(Forecaster.name, Forecaster, recorders=(record_forecasts, record_conditions), max_delay_s=5)
