import asyncio
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from firedamp.clock import now_ms
from firedamp.schemas.blocks import join
from firedamp.schemas.detections import Event, Exceedance
from firedamp.schemas.forecasts import Forecasts
from firedamp.schemas.frames import StrayFrames
from firedamp.schemas.networks import Network
from firedamp.schemas.risk import Risk
from firedamp.store.history.reading import read_frames
from firedamp_event_detector.store import record_exceedances
from firedamp_presentation.recurrence import find_recurrence
from firedamp_reporting_api import retention
from firedamp_reporting_api.service import SERVICE as REPORTING_API
from firedamp_reporting_api.store.events import event_of, event_row, events_between, exceedances_between
from firedamp_reporting_api.store.forecasts import forecasts_between, latest_forecast
from firedamp_reporting_api.store.networks import get_network, recurrence_between
from firedamp_reporting_api.store.readings import reading_summary
from firedamp_reporting_api.store.risk import latest_risk, read_risk, risk_trend
from firedamp_reporting_api.store.setups import publish_site
from firedamp_reporting_api.store.unobserved import unobserved_between
from firedamp_risk_scorer.store import record_risk
from tests.support.contract import assert_same, only
from tests.support.mines import SMALL_SITE, START_MS, frames_of, rough_frames, small_site
from tests.support.results import gas, record, record_everything

SITE = small_site()
ALWAYS = 0, 2 * START_MS


@pytest.fixture(autouse=True)
def published(engine):
    with engine.begin() as connection:
        publish_site(connection, SMALL_SITE, "engineer", "test")


def from_s(start_s, values, **others):
    return frames_of(SITE, start_s + 10 * np.arange(len(values)), RETURN=values, **others)


def seconds(spans):
    return [((span.start_ms - START_MS) // 1000, (span.end_ms - START_MS) // 1000) for span in spans]


def test_the_store_holds_what_the_stages_said_even_if_it_is_recorded_twice(engine, db):
    for _ in range(2):
        said = record_everything(engine, SITE, [rough_frames(SITE, 1, 1500)], site_version=1, model_version="0a" * 6)
    events = [event for event in only(Event, said) if not event.ongoing]
    assert len(events) > 3
    assert events_between(db, "small", *ALWAYS) == events
    assert event_of(event_row(db, "small", events[1].event_id)) == events[1]
    register = {row.exceedance_id: row for row in only(Exceedance, said)}
    assert {row.exceedance_id: row for row in exceedances_between(db, "small", *ALWAYS)} == register

    networks = only(Network, said)
    assert_same([get_network(db, "small", event.event_id) for event in events], networks, tolerance=0)
    assert recurrence_between(db, SITE, *ALWAYS) == find_recurrence(networks, 10)
    assert recurrence_between(db, SITE, events[2].start_ms, ALWAYS[1]) == find_recurrence(networks[2:], 10)

    risk, frames = join(only(Risk, said)), read_risk(db, "small", *ALWAYS)
    np.testing.assert_array_equal(np.array([frame.risk for frame in frames], float), risk.risk)
    assert [frame.warning for frame in frames] == risk.warning.tolist()
    assert (frames[0].stage, frames[-1].site_version, frames[-1].model_version) == (None, 1, "0a" * 6)
    assert latest_risk(db, "small") == frames[-1]
    assert np.nanmax(risk_trend(db, "small", *ALWAYS, 2).high[0]) == np.nanmax(risk.risk)

    made, stored = join(only(Forecasts, said)), forecasts_between(db, "small", *ALWAYS)
    assert [forecast.time_ms for forecast in stored] == made.times_ms.tolist()
    np.testing.assert_array_equal([forecast.upper or [np.nan] * 10 for forecast in stored], made.upper[0].T)
    assert latest_forecast(db, "small") == {"RETURN": stored[-1]}
    assert events_between(db, "another", *ALWAYS) == []


def test_an_open_event_belongs_to_every_later_period(engine, db):
    record_everything(engine, SITE, [from_s(0, gas((0.4, 5), (1.6, 2)))], end=False)
    (event,) = events_between(db, "small", START_MS + 3_600_000, ALWAYS[1])
    assert event.ongoing


def test_a_backfill_fills_an_outage_and_changes_nothing_else(engine, db):
    before, after = from_s(0, gas((0.4, 100))), from_s(3000, gas((0.4, 100)))
    record_everything(engine, SITE, [before, after], end=False)
    live_risk, live_forecasts = read_risk(db, "small", *ALWAYS), forecasts_between(db, "small", *ALWAYS)
    period = START_MS, START_MS + 3_990_000
    assert set(seconds(unobserved_between(db, SITE, *period))) == {(1000, 3000)}

    history = from_s(1003, gas((0.4, 100), (1.7, 10), (0.4, 80), (1.2, 10)), FACE=[np.nan] * 200)
    record_everything(engine, SITE, [history], end=False, lane="outage", backfill=True)

    assert [(gap.sensor, *seconds([gap])) for gap in unobserved_between(db, SITE, *period)] == [("FACE", (1000, 3000))]
    assert [(event.peak, event.ongoing) for event in events_between(db, "small", *ALWAYS)] == [(1.7, 0), (1.2, 0)]
    risk = read_risk(db, "small", *ALWAYS)
    assert [frame for frame in risk if frame.time_ms % 10_000 == 0] == live_risk
    assert len(risk) == len(live_risk) + 199  # the last is less than an interval from a live one
    forecasts = forecasts_between(db, "small", *ALWAYS)
    assert all(forecast in forecasts for forecast in live_forecasts if forecast.mean)
    assert len(forecasts) > len(live_forecasts) + 25


def test_a_backfill_of_what_is_known_adds_no_event(engine, db):
    values = gas((0.4, 10), (1.2, 5), (1.7, 5), (1.2, 5), (0.4, 60))
    record_everything(engine, SITE, [from_s(0, values)])
    known = events_between(db, "small", *ALWAYS), exceedances_between(db, "small", *ALWAYS)
    record_everything(engine, SITE, [from_s(0, values)], lane="whole")
    record_everything(engine, SITE, [from_s(150, values[15:])], lane="from the middle")
    assert (events_between(db, "small", *ALWAYS), exceedances_between(db, "small", *ALWAYS)) == known


def test_late_gas_is_registered_only_if_it_is_news(engine, db):
    def late(at_s, value):
        return StrayFrames(reason="late", frames=from_s(at_s, [value]), received_ms=0)

    record_everything(engine, SITE, [from_s(0, gas((1.2, 10), (0.4, 60))), late(35, 1.1), late(25, 1.9)])
    live, worse = exceedances_between(db, "small", *ALWAYS)
    assert (live.peak, live.late, worse.peak, worse.late) == (1.2, False, 1.9, True)

    record(engine, record_exceedances, replace(worse, peak=1.3, severity="warning", end_ms=worse.end_ms + 5))
    assert exceedances_between(db, "small", *ALWAYS) == [live, replace(worse, end_ms=worse.end_ms + 5)]


def test_time_before_the_first_reading_and_an_open_silence_are_unobserved(engine, db):
    period = START_MS, START_MS + 5_000_000
    assert seconds(unobserved_between(db, SITE, *period)) == [(0, 5000)] * 5
    record_everything(engine, SITE, [from_s(1000, gas((0.4, 50), (-2, 50)))], end=False)
    gaps = unobserved_between(db, SITE, *period)
    assert seconds(gap for gap in gaps if gap.sensor == "RETURN") == [(0, 1000), (1490, 5000)]
    assert seconds(gap for gap in gaps if gap.sensor == "FACE") == [(0, 1000), (1990, 5000)]


def test_unknown_risk_is_never_shown_as_the_last_known(engine, db):
    known = only(Risk, record_everything(engine, SITE, [from_s(0, gas((0.4, 100)))]))[-1]
    nothing = np.full(len(known), np.nan)
    unknown = replace(known, times_ms=known.times_ms + 10**7, risk=nothing, probability=nothing)
    assert latest_risk(db, "small").risk is not None
    record(engine, record_risk, unknown)
    assert latest_risk(db, "small").risk is None


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("days", "kept"), [("", True), ("365", False), ("0", True)])
def test_the_reporting_api_applies_the_retention_that_is_set(engine, db, monkeypatch, days, kept):
    record_everything(engine, SITE, [rough_frames(SITE, 2, 200)])
    monkeypatch.setenv("FIREDAMP_RETENTION_DAYS", days)
    monkeypatch.setattr(retention, "now_ms", lambda: now_ms() + 731 * 86_400_000)

    async def sleep(seconds):
        if seconds > 3600:
            raise TimeoutError  # one round is enough

    monkeypatch.setattr(asyncio, "sleep", sleep)
    with suppress(TimeoutError):
        asyncio.run(retention.apply_retention(SimpleNamespace(engine=engine)))
    assert bool(len(read_frames(db, "small", SITE.names, *ALWAYS))) == kept
    assert retention.apply_retention in REPORTING_API.tasks


def test_retention_spares_fresh_backfills_events_the_register_and_statistics(engine, db):
    record_everything(engine, SITE, [rough_frames(SITE, 2, 600)])

    def lasting():
        return (
            events_between(db, "small", *ALWAYS),
            exceedances_between(db, "small", *ALWAYS),
            recurrence_between(db, SITE, *ALWAYS),
            reading_summary(db, "small", SITE.names, *ALWAYS),
            risk_trend(db, "small", *ALWAYS, 2).high[0].tolist(),
        )

    before = lasting()
    assert retention.remove_expired(engine, now_ms() - 60_000) == 0
    assert retention.remove_expired(engine, now_ms() + 1) > 0
    assert len(read_frames(db, "small", SITE.names, *ALWAYS)) == 0
    assert (read_risk(db, "small", *ALWAYS), forecasts_between(db, "small", *ALWAYS)) == ([], [])
    assert lasting() == before
    assert before[0]
