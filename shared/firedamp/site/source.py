"""How live readings arrive."""

from firedamp.site.section import Section


class SourceSettings(Section):
    pass
