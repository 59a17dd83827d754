"""Reviews of a store in which time has passed: other limits, old calibrations, removed readings, missed mailings."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import select

from firedamp.clock import DAY_MS, HOUR_MS, MINUTE_MS, now_ms
from firedamp.encryption import SecretKey
from firedamp.runtime.stage import Setup
from firedamp.site import parse_site
from firedamp.store.tables import calibration_results, calibrations, deliveries, exceedances, findings
from firedamp_event_detector.service import SERVICE as DETECTOR
from firedamp_ingest.store import record_readings
from firedamp_reporting_api.period_report.gather import gather_report
from firedamp_reporting_api.retention import remove_expired
from firedamp_reporting_api.review import mail
from firedamp_reporting_api.review.page import review_html
from firedamp_reporting_api.review.stored import read_review
from firedamp_reporting_api.shifts import week_at
from firedamp_reporting_api.store.destinations import add_destination
from firedamp_reporting_api.store.setups import publish_site
from tests.support.contract import run
from tests.support.mines import SMALL_SITE, START_MS, frames_of
from tests.support.results import gas, record

WEEK_MS = 7 * DAY_MS  # START_MS is a Monday


@pytest.fixture
def publish(engine, monkeypatch):
    def at(time_ms, text=SMALL_SITE):
        monkeypatch.setattr("firedamp_reporting_api.store.setups.now_ms", lambda: time_ms)
        with engine.begin() as connection:
            publish_site(connection, text, "test", "")
        return parse_site(text)

    return at


def store_gas(engine, site, from_ms, values):
    frames = frames_of(site, (from_ms - START_MS) // 1000 + 10 * np.arange(len(values)), RETURN=values)
    record(engine, record_readings, frames)
    record(engine, DETECTOR.record, *run(DETECTOR.stage(Setup(site)), [frames]))


def first_week(engine):
    with engine.connect() as connection:
        report = gather_report(connection, "small", week_at(parse_site(SMALL_SITE), START_MS), now_ms())
        return read_review(connection, report, "week", now_ms())


def test_each_shift_is_judged_by_the_limits_and_shifts_of_its_own_time(engine, publish):
    around_six = gas((0.4, 300), (1.3, 60), (0.9, 6), (1.3, 90), (0.4, 300))  # from five o'clock
    stricter = SMALL_SITE.replace("warning: 1.0, alarm: 1.5, target", "warning: 0.8, alarm: 1.2, target")
    store_gas(engine, publish(START_MS - DAY_MS), START_MS + 5 * HOUR_MS, around_six)
    site = publish(START_MS + 12 * HOUR_MS, stricter + "reports: {shifts: {Early: '06:05', Late: '18:05'}}")
    store_gas(engine, site, START_MS + DAY_MS + 5 * HOUR_MS, around_six)
    publish(START_MS + 2 * WEEK_MS, SMALL_SITE.replace("warning: 1.0, alarm: 1.5, target", "warning: 2, target"))

    def at_limits():
        meters = first_week(engine).meters
        return {name: meters.in_shifts_named(name)["RETURN"][3:6] for name in meters.shift_names if "After" not in name}

    assert at_limits() == {
        "Night shift": (1, 10, 0),
        "Morning shift": (0, 15, 0),
        "Late shift": (1, 15, 14),
        "Early shift": (0, 11, 11),
    }
    assert "from 6 Jan 2020, 12:00: warning 0.8, alarm 1.2" in review_html(first_week(engine))
    remove_expired(engine, now_ms() + DAY_MS)
    assert at_limits()["Night shift"] == (1, None, None)


def test_findings_are_counted_and_a_confirmed_one_stays_out_once_single_readings_are_gone(engine, publish):
    peaks = [
        (2.2, "gas_test", "meter"),
        (1.1, "cutting", "air_loss"),
        (1.2, "cutting", "cutting"),
        (1.3, "other", None),
    ]
    values = gas((0.4, 3), *(run for peak, *_ in peaks for run in ((peak, 20), (0.4, 160))), (1.0, 1), (0.4, 999))
    store_gas(engine, publish(START_MS), START_MS + 7 * HOUR_MS, values)
    with engine.begin() as connection:
        rows = connection.execute(select(exceedances).order_by("start_ms")).mappings().all()
        for number, (row, (_, cause, suggested)) in enumerate(zip(rows, peaks, strict=False)):
            signed = {name: row[name] for name in ("site", "exceedance_id", "sensor", "start_ms", "end_ms", "peak")}
            signed |= {"action": "Checked", "who": "ewa", "by_engineer": True, "at_ms": 0}
            connection.execute(findings.insert().values(entry_id=number, cause=cause, suggested=suggested, **signed))
    review = first_week(engine)
    shown = {row.key: row.now.text for row in review.sections["findings"]}
    assert (shown["open"], shown["cause/cutting"], shown["agreed_share"]) == ("1", "2", "2 of 3 (67%)")
    assert review.meters.over()["RETURN"][:4] == pytest.approx((1.3, values[values < 2].mean(), 0.4, 4))
    remove_expired(engine, now_ms() + DAY_MS)
    assert first_week(engine).meters.over()["RETURN"].maximum == 1.3


def test_a_meter_that_was_calibrated_late_was_overdue(engine, publish):
    publish(START_MS - 60 * DAY_MS)
    done = [("FACE", -32, "passed"), ("FACE", 2, "passed"), ("RETURN", -28, "passed"), ("RETURN", 1, "failed")]
    with engine.begin() as connection:
        for number, (sensor, day, result) in enumerate(done, 1):
            span = {"start_ms": START_MS + day * DAY_MS, "end_ms": START_MS + day * DAY_MS + MINUTE_MS}
            who = {"who": "jan", "comment": ""}
            connection.execute(
                calibrations.insert().values(entry_id=number, site="small", sensor=sensor, test_gas=2.2, **span, **who)
            )
            connection.execute(
                calibration_results.insert().values(calibration_id=number, entry_id=0, result=result, entered=[], **who)
            )
    sections = first_week(engine).sections
    assert {row.key: (row.now.text, row.before.text) for row in sections["calibrations"]} == {
        "passed": ("1", "0"),
        "failed": ("1", "0"),
        "without_result": ("0", "0"),
        "overdue": ("FACE and RETURN", "FACE"),
        "still_overdue": ("RETURN", "FACE"),
        "unrecorded": ("none", "none"),
    }


def test_each_review_is_queued_once_whoever_tries_and_however_late(engine, publish, monkeypatch):
    store_gas(engine, publish(START_MS), START_MS, gas((0.4, 10)))
    with engine.begin() as connection:
        address = "mailto://127.0.0.1:1?from=firedamp@mine.test&to=officer@mine.test"  # nothing here sends
        add_destination(connection, SecretKey("a key"), "small", "Officer", "apprise", address, reviews=["week"])

    def queued_by(at_ms, replicas=1):
        with ThreadPoolExecutor(replicas) as threads:
            list(threads.map(lambda _: mail.queue_due_reviews(engine, at_ms), range(replicas)))
        with engine.connect() as connection:
            return [it[-5:] for it in connection.scalars(select(deliveries.c.message_id).order_by("number"))]

    seven_ms = START_MS + WEEK_MS + 7 * HOUR_MS
    assert queued_by(START_MS + 3 * DAY_MS) == []  # the week before has no readings
    assert queued_by(seven_ms) == []  # the event detector has never run
    monkeypatch.setattr(mail, "stage_fault", lambda *_: None)
    assert queued_by(seven_ms - 1) == []
    with monkeypatch.context() as crash:
        crash.setattr(mail, "enqueue", lambda *_: 1 / 0)
        assert queued_by(seven_ms) == []
    assert queued_by(seven_ms, replicas=2) == queued_by(seven_ms) == ["01-06"]

    with engine.connect() as connection:
        stale = mail.list_mailings(connection)
    publish(seven_ms, SMALL_SITE + "reports: {day_starts: '06:00'}")
    assert queued_by(seven_ms + 2 * WEEK_MS) == ["01-06", "01-13"]
    with monkeypatch.context() as slow_replica:
        slow_replica.setattr(mail, "list_mailings", lambda _: stale)
        assert queued_by(seven_ms + 2 * WEEK_MS) == ["01-06", "01-13"]
    assert queued_by(seven_ms + 2 * WEEK_MS) == queued_by(seven_ms + 2 * WEEK_MS) == ["01-06", "01-13", "01-20"]
