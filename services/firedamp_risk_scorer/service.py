"""The risk scorer, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp.store.conditions import record_conditions
from firedamp_risk_scorer.stage import RiskScorer
from firedamp_risk_scorer.store import record_risk

SERVICE = Service(RiskScorer.name, RiskScorer, recorders=(record_risk, record_conditions), max_delay_s=4)
