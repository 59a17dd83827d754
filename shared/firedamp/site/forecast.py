"""Parameters of the forecaster."""

from firedamp.site.section import Section


class ForecastSettings(Section):
    pass
