"""How a site stands now. The API and the console both show this."""

from firedamp_reporting_api.status.facts import Facts, gather_facts
from firedamp_reporting_api.status.grade import Finding, judge_site
from firedamp_reporting_api.status.views import SiteStatus, SiteSummary, overview, site_status

__all__ = ["Facts", "Finding", "SiteStatus", "SiteSummary", "gather_facts", "judge_site", "overview", "site_status"]
