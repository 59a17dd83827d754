"""The forecaster, as the runners see it."""

from collections.abc import Sequence

from sqlalchemy import Connection

from firedamp.runtime.service import Service
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.store.conditions import record_conditions
from firedamp.store.forecasts import record_forecasts
from firedamp_forecaster.stage import Forecaster


def record(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    record_forecasts(connection, envelopes)
    record_conditions(connection, envelopes)


SERVICE = Service(name=Forecaster.name, stage=Forecaster, follows="readings", record=record, patience_s=5)
