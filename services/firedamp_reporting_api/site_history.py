"""A site's history between two times: the site files in force, the register, the gaps and the charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from markupsafe import Markup
from sqlalchemy import Connection

from firedamp.clock import now_ms
from firedamp.findings import Finding
from firedamp.schemas.detections import Event, Exceedance, Unobserved
from firedamp.site import Site
from firedamp.store.setups import site_versions, stored_site
from firedamp_presentation.charts import Line, Rule, Span, limit_rules, range_line, time_chart
from firedamp_presentation.explanations import risk_rules, risk_spans, sensor_spans, sensor_title
from firedamp_presentation.language import _
from firedamp_reporting_api.findings.verdict import real_rows
from firedamp_reporting_api.observed_time import BlindPeriod, blind_periods, merge_with_gaps
from firedamp_reporting_api.status.snapshot import SiteSnapshot
from firedamp_reporting_api.store import setups
from firedamp_reporting_api.store.events import exceedances_between
from firedamp_reporting_api.store.findings import findings_between
from firedamp_reporting_api.store.readings import reading_trend
from firedamp_reporting_api.store.risk import risk_trend
from firedamp_reporting_api.store.trends import Trend
from firedamp_reporting_api.store.unobserved import unobserved_between

_POINTS = 900


class SiteVersion(NamedTuple):
    site: Site
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class SiteHistory:
    site: Site  # the last version, with every sensor that any version had
    start_ms: int
    end_ms: int
    versions: list[SiteVersion]
    register: list[Exceedance]
    findings: dict[str, Finding]  # the current one of each row that has any, by exceedance id
    unobserved: list[Unobserved]  # a meter is not missed from before it was installed, or after it was retired
    blind_periods: list[BlindPeriod]  # they are part of `unobserved`
    snapshot: SiteSnapshot

    @classmethod
    def read(cls, connection: Connection, name: str, start_ms: int, end_ms: int) -> Self:
        versions = _versions(connection, name, start_ms, end_ms)
        every = [pair for version in versions for pair in version.site.sensors.items()]
        # A sensor that lost its limits is still missed for the time when it had them.
        sensors = dict(every) | {sensor: meter for sensor, meter in every if meter.limits}
        # Not `model_copy`, which would keep what the last version has cached about its own sensors.
        keys = {key: getattr(versions[-1].site, key) for key in Site.model_fields}
        keys["sensors"] = sensors
        register = exceedances_between(connection, name, start_ms, end_ms)
        snapshot = SiteSnapshot.read(connection, setups.current_sites(connection, [name])[0], now_ms())
        findings = findings_between(connection, name, start_ms, end_ms)
        periods = blind_periods(connection, snapshot, start_ms, end_ms, findings.values())
        unobserved = [
            gap
            for version in versions
            for gap in merge_with_gaps(unobserved_between(connection, *version), periods, *version)
        ]
        site = Site.model_construct(**keys)
        return cls(site, start_ms, end_ms, versions, register, findings, unobserved, periods, snapshot)

    @classmethod
    def around(cls, connection: Connection, site: Site, event: Event) -> Self:
        """From the event's build-up until a while after it, or until now."""
        start_ms = event.start_ms - round(site.network.before_s * 1000)
        end_ms = max(event.end_ms + 1, min(event.end_ms + round(site.network.after_s * 1000), now_ms()))
        return cls.read(connection, site.site, start_ms, end_ms)

    def site_at(self, time_ms: int) -> Site:
        return next(version.site for version in self.versions if time_ms < version.end_ms)

    def _limits(self, name: str) -> list[Rule]:
        return [
            rule
            for site, start_ms, end_ms in self.versions
            if name in site.sensors
            for rule in limit_rules(site.sensors[name], start_ms, end_ms)
        ]

    def reading_charts(self, connection: Connection, sensors: Sequence[str], height: int = 130) -> list[Markup]:
        site, span = self.site, (self.start_ms, self.end_ms)
        trend = reading_trend(connection, site.site, sensors, *span, _POINTS)
        return [
            time_chart(
                sensor_title(site, name),
                *span,
                site.timezone,
                trend_lines(trend, name, site.silent_after_ms(name), self.unobserved),
                rules=self._limits(name),
                spans=sensor_spans(name, self.unobserved, self.register),
                height=height,
            )
            for name in sensors
        ]

    def risk_chart(self, connection: Connection) -> Markup:
        site, span = self.site, (self.start_ms, self.end_ms)
        trend = risk_trend(connection, site.site, *span, _POINTS)
        warned_ms = trend.times_ms[trend.high[trend.sensors.index("warning")] > 0].tolist()
        on_ms = max(trend.width_ms, site.interval_ms)
        return time_chart(
            _("Risk, from all sensors"),
            *span,
            site.timezone,
            trend_lines(trend, "risk", site.source_silent_after_ms),
            rules=risk_rules(site),
            spans=[
                *(Span(_("early warning"), at_ms, at_ms + on_ms, "blue") for at_ms in warned_ms),
                *risk_spans(site, self.unobserved, real_rows(self.register, self.findings)),
            ],
            height=90,
            from_zero=True,
        )


def _versions(connection: Connection, name: str, start_ms: int, end_ms: int) -> list[SiteVersion]:
    """The first site file also covers the history that was loaded from before it."""
    since_ms = site_versions(connection, name)
    changes_ms = [min(max(time_ms, start_ms), end_ms) for time_ms in since_ms.values()][1:]
    return [
        SiteVersion(stored_site(connection, name, number), from_ms, to_ms)
        for number, (from_ms, to_ms) in zip(since_ms, pairwise([start_ms, *changes_ms, end_ms]), strict=True)
        if from_ms < to_ms
    ]


def trend_lines(trend: Trend, name: str, silent_after_ms: int, gaps: Sequence[Unobserved] = ()) -> list[Line]:
    """The usable readings, then any high ones that were marked: a meter out of its range may be in gas."""
    row, max_gap_ms = trend.sensors.index(name), trend.width_ms + silent_after_ms
    breaks_ms = trend.times_ms[np.isfinite(trend.marked_high[row])].tolist()
    breaks_ms += [(gap.start_ms + gap.end_ms) // 2 for gap in gaps if gap.sensor == name]
    lines = [range_line(trend.times_ms, trend.low[row], trend.high[row], max_gap_ms, breaks_ms=breaks_ms)]
    if (high := trend.marked_high[row] > 0).any():
        marked = np.where(high, trend.marked_high[row], np.nan)
        lines.append(Line(_("test gas or suspect"), trend.times_ms, marked, "unknown", max_gap_ms))
    return lines
