"""Shifts, for handovers and reports."""

from firedamp.site.section import Section


class ReportSettings(Section):
    pass
