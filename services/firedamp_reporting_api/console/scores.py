"""How the models in force and in shadow have done against what followed."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from firedamp.schemas.forecasts import ForecastScore
from firedamp.schemas.risk import WarningScore
from firedamp.store.setups import SetupRecord
from firedamp_reporting_api.store import setups
from firedamp_reporting_api.store.conditions import forecast_scores, warning_scores


class Scores(NamedTuple):
    setup: SetupRecord
    warnings: list[WarningScore]
    forecasts: list[ForecastScore]

    @property
    def stale(self) -> list[str]:
        parts: dict[str, Sequence[WarningScore | ForecastScore]] = {
            "early warning": self.warnings,
            "forecast": self.forecasts,
        }
        return [name for name, scores in parts.items() if any(it.stale and not it.shadow for it in scores)]

    @property
    def least_probability(self) -> float | None:
        """Set while the budget makes the warning in force less sensitive."""
        return next((it.least_probability for it in self.warnings if not it.shadow), None)


def current_scores(connection: Connection, site: str) -> Scores:
    setup = setups.required_setup(connection, site)

    def is_current(score: WarningScore | ForecastScore) -> bool:
        """The score of a model that has been replaced must not be read as its successor's."""
        if score.shadow:
            return setup.shadow_version is not None and score.model_version == setup.shadow_version
        return score.model_version == setup.model_version

    warnings, forecasts = warning_scores(connection, site), forecast_scores(connection, site)
    return Scores(setup, list(filter(is_current, warnings)), list(filter(is_current, forecasts)))
