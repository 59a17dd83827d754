"""The forecaster, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp.store.conditions import record_conditions
from firedamp_forecaster.outlook.store import record_outlooks
from firedamp_forecaster.service_stage import ForecastsAndOutlook
from firedamp_forecaster.store import record_forecasts

SERVICE = Service(
    ForecastsAndOutlook.name,
    ForecastsAndOutlook,
    recorders=(record_forecasts, record_conditions, record_outlooks),
    max_delay_s=5,
)
