"""Fitting the warning to a site and its nuisance budget.

Real events are few, so the model is also fitted and judged at limits a little lower than the real ones. That gives
several times as many events, and shows how it will do when the face gets busier.
"""

from firedamp_risk_scorer.warning.training.planning import train_warning
from firedamp_risk_scorer.warning.training.recorder import WarningRecorder

__all__ = ["WarningRecorder", "train_warning"]
