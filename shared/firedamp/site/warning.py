"""Parameters of the early warning."""

from firedamp.site.section import Section


class WarningSettings(Section):
    pass
