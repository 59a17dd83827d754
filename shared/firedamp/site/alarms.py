"""Parameters of alarms, and the site's response plan."""

from firedamp.site.section import Section


class AlarmSettings(Section):
    pass
