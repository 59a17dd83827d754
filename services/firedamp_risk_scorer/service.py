"""The risk scorer, as the runners see it."""

from collections.abc import Sequence

from sqlalchemy import Connection

from firedamp.runtime.service import Service
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.store.conditions import record_conditions
from firedamp.store.risk import record_risk
from firedamp_risk_scorer.stage import RiskScorer


def record(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    record_risk(connection, envelopes)
    record_conditions(connection, envelopes)


SERVICE = Service(name=RiskScorer.name, stage=RiskScorer, follows="readings", record=record, patience_s=2)
