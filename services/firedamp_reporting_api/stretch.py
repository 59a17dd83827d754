"""A stretch of a site's past, with the site files that were in force in it, and its readings in charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from markupsafe import Markup
from sqlalchemy import Connection

from firedamp.pages.charts import Line, Rule, Span, limit_rules, range_line, time_chart
from firedamp.pages.explanations import risk_rules, sensor_title, severity_spans
from firedamp.schemas.detections import Unobserved
from firedamp.site import Site
from firedamp.store import setups
from firedamp.store.history.statistics import Trend
from firedamp.store.readings import reading_trend
from firedamp.store.register import exceedances_between
from firedamp.store.risk import risk_trend
from firedamp.store.unobserved import unobserved_between

_POINTS = 900


class Version(NamedTuple):
    site: Site
    start_ms: int
    end_ms: int


@dataclass(frozen=True)
class Stretch:
    site: Site  # the last version, with every sensor that any version had
    start_ms: int
    end_ms: int
    versions: list[Version]

    @classmethod
    def read(cls, connection: Connection, name: str, start_ms: int, end_ms: int) -> Self:
        """The first site file also covers the history that was loaded from before it."""
        since_ms = {
            record.site_version: record.changed_ms for record in reversed(setups.setup_history(connection, name))
        }
        numbers = sorted(since_ms)
        edges_ms = np.clip([start_ms, *(since_ms[number] for number in numbers[1:]), end_ms], start_ms, end_ms).tolist()
        versions = [
            Version(setups.stored_site(connection, name, number), from_ms, to_ms)
            for number, from_ms, to_ms in zip(numbers, edges_ms, edges_ms[1:], strict=False)
            if from_ms < to_ms
        ]
        keys = {key: getattr(versions[-1].site, key) for key in Site.model_fields}
        keys["sensors"] = {name: sensor for version in versions for name, sensor in version.site.sensors.items()}
        return cls(Site.model_construct(**keys), start_ms, end_ms, versions)

    def unobserved(self, connection: Connection) -> list[Unobserved]:
        """A meter is not missed from before it was installed, or after it was retired."""
        return [gap for version in self.versions for gap in unobserved_between(connection, *version)]

    def limits(self, name: str) -> list[Rule]:
        return [
            rule
            for site, start_ms, end_ms in self.versions
            if name in site.sensors
            for rule in limit_rules(site.sensors[name], start_ms, end_ms)
        ]

    def reading_charts(self, connection: Connection, sensors: Sequence[str], height: int = 130) -> list[Markup]:
        site, span = self.site, (self.start_ms, self.end_ms)
        trend = reading_trend(connection, site.site, sensors, *span, _POINTS)
        gaps, register = self.unobserved(connection), exceedances_between(connection, site.site, *span)
        return [
            time_chart(
                sensor_title(site, name),
                *span,
                site.timezone,
                trend_lines(trend, name, site.silent_after_ms(name)),
                rules=self.limits(name),
                spans=[Span("not observed", gap.start_ms, gap.end_ms, "unknown") for gap in gaps if gap.sensor == name]
                + severity_spans(row for row in register if row.sensor == name),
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
            "Risk, from all sensors",
            *span,
            site.timezone,
            trend_lines(trend, "risk", site.source_silent_after_ms),
            rules=risk_rules(site),
            spans=[Span("early warning", at_ms, at_ms + on_ms, "blue") for at_ms in warned_ms],
            height=90,
            from_zero=True,
        )


def trend_lines(trend: Trend, name: str, silent_after_ms: int) -> list[Line]:
    """The usable readings, then any high ones that were marked: a meter out of its range may be in gas."""
    row, max_gap_ms = trend.sensors.index(name), trend.width_ms + silent_after_ms
    lines = [range_line(trend.times_ms, trend.low[row], trend.high[row], max_gap_ms)]
    if (high := trend.marked_high[row] > 0).any():
        marked = np.where(high, trend.marked_high[row], np.nan)
        lines.append(Line("test gas or suspect", trend.times_ms, marked, "unknown", max_gap_ms))
    return lines
