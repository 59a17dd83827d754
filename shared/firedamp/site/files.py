"""How to read the site's exports, where they do not say so themselves."""

from firedamp.site.section import Section


class FileSettings(Section):
    pass
