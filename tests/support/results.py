"""Results in a store, without a runner."""

import numpy as np

from firedamp.runtime.stage import Setup
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.present import PresentState
from firedamp_dependency_analyzer.service import SERVICE as ANALYZER
from firedamp_event_detector.service import SERVICE as DETECTOR
from firedamp_forecaster.service import SERVICE as FORECASTER
from firedamp_ingest.store import record_readings
from firedamp_reporting_api.store.conditions import current_conditions
from firedamp_risk_scorer.service import SERVICE as SCORER
from tests.support.contract import run


def record(engine, recorder, *messages, site="small", **envelope):
    with engine.begin() as connection:
        recorder(connection, [Envelope(id="", site=site, body=message, **envelope) for message in messages])


def record_everything(engine, site, blocks, *, end=True, **envelope):
    """Store readings and all that the four stages behind ingest make of them. Gives what the stages said."""
    record(engine, record_readings, *blocks, site=site.site, **envelope)
    said = []
    for service in (DETECTOR, SCORER, ANALYZER, FORECASTER):
        messages = run(service.stage(Setup(site)), blocks, end=end)
        record(engine, service.record, *messages, site=site.site, **envelope)
        said += messages
    return said


def gas(*runs):
    """Values from (level, count) pairs."""
    return np.concatenate([np.full(count, level, float) for level, count in runs])


def present_state(connection, site):
    return next(iter(current_conditions(connection, [site], PresentState)[site]), PresentState(wall_ms=0))


def standing_limits(connection, site):
    return list(present_state(connection, site).limits)


def sensor_health(connection, site):
    return {fault.sensor: fault for fault in present_state(connection, site).faults}


def source_health(connection, site):
    return present_state(connection, site).source
