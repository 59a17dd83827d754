"""The review of a week in which the clocks go back, live and from a file."""

import csv
from contextlib import ExitStack
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import fastexcel
import numpy as np
import pytest

from firedamp.runtime.stage import Setup
from firedamp.site import load_site, parse_site
from firedamp_cli.analysis.run import analyze
from firedamp_reporting_api.review import mail
from firedamp_reporting_api.shifts import month_at, week_at
from tests.pages.test_period_report import ms, sheets, summary
from tests.review.plain import figures_by_shift
from tests.support.live import eventually, live
from tests.support.mines import REAL_DATA, needs_real_data, small_site
from tests.support.people import PROMPT_SITE, limit_alarm, ok, send
from tests.support.receivers import mail_server

WARSAW = ZoneInfo("Europe/Warsaw")
SITE = PROMPT_SITE.replace("UTC", "Europe/Warsaw").replace("interval_s: 10", "interval_s: 120").replace(
    "airflow:", "  DRAIN: {subsystem: drainage, unit: m3/min}\nairflow:"
) + (
    "derived:\n"
    "  MAKE: {kind: methane_make, gas: RETURN, air: AIR, area_m2: 10}\n"
    "  CAPTURE: {kind: drainage_capture, drained: DRAIN, make: MAKE}\n"
    "rules: [{name: Slow down, when: [{sensor: RETURN, at_least: 1.45}]}]\n"
)
SERVICES = ("ingest", "event-detector", "dependency-analyzer", "alert-grader", "reporting-api")
WEEK = {"period": "week", "at": "2024-10-23"}
START_S, END_S = ms("2024-10-21T00:00+02:00") // 1000, ms("2024-10-28T00:00+01:00") // 1000


def second(time):
    return ms(time) // 1000


def readings():
    """By second, then by sensor. They begin half a day before the week, and end a little after it."""
    random, frames = np.random.default_rng(5), {}
    for time_s in range(START_S - 12 * 3600, END_S + 3600, 120):
        gas = {"FACE": 0.3, "RETURN": random.integers(3, 7) / 10, "AIR": random.integers(18, 22) / 10}
        frames[time_s] = gas | {"BARO": 1010.0, "CUTTER": 200.0, "DRAIN": 6.0}

    def put(start, sensor, *values):
        for step, value in enumerate(values):
            frames[second(start) + 120 * step][sensor] = value

    put("2024-10-20T23:56+02:00", "RETURN", 1.1, 1.1, 1.2, 1.0)  # into the week
    put("2024-10-22T05:52+02:00", "RETURN", 1.0, 0.9, 1.6, 1.5, 1.5, 1.2, 0.9, 1.1)  # across a change of shift
    put("2024-10-22T05:56+02:00", "CUTTER", *[0.0] * 10)
    put("2024-10-23T10:00+02:00", "RETURN", 1.2, 1.2)
    put("2024-10-23T10:02+02:00", "CUTTER", *[5.0] * 60)  # longer than a restart takes
    put("2024-10-23T11:00+02:00", "RETURN", 1.3)  # while the machines already stand
    put("2024-10-24T13:00+02:00", "AIR", *[0.9] * 100, *[0.4] * 200)  # through a whole shift
    put("2024-10-25T09:00+02:00", "RETURN", 2.2, 2.2)  # a test with gas that nobody declared
    put("2024-10-26T05:00+02:00", "FACE", *[None] * 300)
    put("2024-10-27T02:58+02:00", "RETURN", 1.1, 1.1, 1.1)  # as the clocks go back
    return frames


def iso(time_s):
    return datetime.fromtimestamp(time_s, UTC).isoformat()


def loaded(mine, frames):
    known = [
        {"time": iso(time_s), "values": {name: value for name, value in values.items() if value is not None}}
        for time_s, values in frames.items()
    ]
    for first in range(0, len(known), 3000):
        ok(mine.post("/v1/sites/small/readings", json={"frames": known[first : first + 3000], "backfill": True}))
    send(mine, DRAIN=6.0)


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(mail, "_EVERY_S", 0.2)
        patch.setattr(mail, "now_ms", lambda: ms("2024-10-30T12:00Z"))
        client = stack.enter_context(live(tmp_path_factory.mktemp("review"), *SERVICES, sites=[SITE]))
        loaded(client, readings())
        span = {"start": iso(START_S), "end": iso(END_S)}  # cheaper to ask for than the review
        eventually(lambda: len(ok(client.get("/v1/sites/small/events", params=span))["items"]) == 6)
        eventually(lambda: totals(sheets(client, **WEEK))["not_analysed", ""][0] == 0)
        yield client


@pytest.fixture(scope="module")
def from_file(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("file"), readings()
    with (folder / "week.csv").open("w", newline="") as file:
        rows = csv.DictWriter(file, ["time", *frames[START_S]])
        rows.writeheader()
        rows.writerows({"time": iso(time_s), **frames[time_s]} for time_s in range(START_S, END_S, 120))
    analyze(folder / "week.csv", Setup(parse_site(SITE)), folder, forecast=False)
    return folder


def number(cell):
    return None if cell in ("", None) else float(cell)


def totals(found):
    return {
        (row["figure"], row["of"] or ""): (number(row["value"]), number(row["previous"])) for row in found["Review"]
    }


def workbook(content):
    book = fastexcel.read_excel(content)
    return {name: book.load_sheet(name).to_polars().to_dicts() for name in book.sheet_names}


def by_shift(found, sensor, zone=WARSAW):
    def start_s(cell):
        return second(cell) if isinstance(cell, str) else cell.replace(tzinfo=zone).timestamp()

    return {
        start_s(row["start"]): {name: number(cell) for name, cell in list(row.items())[4:]}
        for row in found["Shifts"]
        if row["sensor"] == sensor
    }


def assert_as_plain(found, expected, first_s):
    """The first shift is cut by the start of the period, so `expected` has it under an earlier time."""
    for start_s, figures in found.items():
        plain = expected.get(start_s if start_s != first_s else max(it for it in expected if it <= first_s))
        if plain:
            assert {name: figures[name] for name in plain} == pytest.approx(plain), iso(start_s)
        else:
            assert {name for name, value in figures.items() if value is not None} == {"unobserved_min"}


@pytest.mark.parametrize(("sensor", "limits"), [("RETURN", (1.0, 1.5)), ("FACE", (1.0, 1.5)), ("AIR", (1.0, 0.5))])
def test_each_shift_has_the_figures_that_plain_loops_give(mine, from_file, sensor, limits):
    def series(name):
        return [(at_s, it[name]) for at_s, it in readings().items() if START_S <= at_s < END_S and it[name] is not None]

    sign = -1 if sensor == "AIR" else 1
    expected = figures_by_shift(series(sensor), series("CUTTER"), WARSAW, *limits, 120, 480, sign)
    for found in (sheets(mine, **WEEK), workbook((from_file / "review.xlsx").read_bytes())):
        assert len(by_shift(found, sensor)) == 22
        assert_as_plain(by_shift(found, sensor), expected, START_S)


def test_the_totals_stand_beside_those_of_the_week_before_and_agree_with_the_file(mine, from_file):
    found = totals(workbook(mine.get("/sites/small/report", params=WEEK | {"format": "xlsx"}).content))
    assert found["length_s", ""] == (169 * 3600, 168 * 3600)
    assert (found["events", ""], found["alarm_events", ""], found["exceedances", ""]) == ((6, 1), (2, 0), (7, 1))
    assert found["unobserved_s", ""] == (10 * 3600, 156 * 3600)
    assert found["cutting_lost_min", ""] == (20 + 32, 0)
    assert found["fired", "Slow down"] == (2, 0)
    make = [it["AIR"] * 6 * it["RETURN"] for at_s, it in readings().items() if START_S <= at_s < END_S]
    assert found["methane_m3", "MAKE"][0] == pytest.approx(2 * sum(make))
    assert found["mean_capture", "CAPTURE"][0] == pytest.approx(np.mean([6 / (6 + it) for it in make]), abs=1e-3)

    of_file = totals(workbook((from_file / "review.xlsx").read_bytes()))
    assert {previous for _, previous in of_file.values()} == {None}
    for key in [key for key in of_file if key[1] or key[0].endswith(("events", "_s", "_min", "ances"))]:
        assert of_file[key][0] == pytest.approx(found[key][0]), key


def test_what_nobody_saw_is_not_zero(mine, from_file):
    found = sheets(mine, period="month", at="2024-08-15")
    assert summary(found)["result"].startswith("Incomplete")
    known = {name for (name, _), values in totals(found).items() if values != (None, None)}
    assert known == {"length_s", "unobserved_s", "unchecked_s"}
    assert {row["exceedances"] for row in found["Meters"]} == {""}
    assert "Firedamp was not running in this period" in mine.get("/sites/small/report", params=WEEK).text
    assert "a file holds no record of calibrations" in (from_file / "review.html").read_text()


def test_a_confirmed_gas_test_stays_in_the_register_and_leaves_every_figure(mine):
    def sign(start, cause):
        rows = ok(mine.get("/v1/sites/small/exceedances", params={"start": iso(second(start) - 1)}))["items"]
        row_id = next(row["exceedance_id"] for row in rows if ms(row["start"]) == ms(start))
        ok(mine.post(f"/v1/sites/small/exceedances/{row_id}/findings", json={"cause": cause, "action": "<Checked>"}))

    tested, day = "2024-10-25T09:00+02:00", {"period": "day", "at": "2024-10-25"}
    sign(tested, "gas_test")
    try:
        week, page = sheets(mine, **WEEK), mine.get("/sites/small/report", params=WEEK).text
        found, shift = totals(week), by_shift(week, "RETURN")[second("2024-10-25T06:00+02:00")]
        counts = [found[key][0] for key in [("events", ""), ("exceedances", ""), ("fired", "Slow down"), ("open", "")]]
        assert (counts, found["cause", "gas_test"][0]) == ([5, 6, 1, 6], 1)
        assert [shift[it] for it in ("maximum", "exceedances", "at_alarm_min", "unobserved_min")] == [0.6, 0, 0, 4]
        make = by_shift(week, "MAKE")[second("2024-10-25T06:00+02:00")]
        assert (make["maximum"], make["unobserved_min"]) == pytest.approx((2.1 * 6 * 0.6, 4))
        assert [row["counted"] for row in week["Exceedances"] if row["finding"]] == ["False"]
        assert "not counted as gas (&lt;Checked&gt;)" in page
        of_day = sheets(mine, **day)
        assert summary(of_day)["result"].startswith("No limit was seen to be reached")
        (meter,) = (row for row in of_day["Sensors"] if row["sensor"] == "RETURN")
        assert (meter["maximum"], meter["highest_marked"], meter["readings"]) == ("0.6", "2.2", "718")
    finally:
        sign(tested, "other")
    assert summary(sheets(mine, **day))["result"] == "Methane reached its alarm limit in 1 event."


def test_a_month_that_is_still_running_has_its_ongoing_exceedance_and_its_alarm(mine):
    send(mine, AIR=0.4)
    asked = {"period": "month", "at": limit_alarm(mine, "AIR")["since"]}
    eventually(lambda: totals(sheets(mine, **asked))["exceedances", ""][0])
    found = sheets(mine, **asked)
    assert totals(found)["sounded", ""][0] >= 1
    assert totals(found)["per_hour", ""][0] >= totals(found)["sounded", ""][0]  # it has run for less than an hour
    assert sum(it["at_alarm_min"] or 0 for it in by_shift(found, "AIR").values()) > 0
    assert "Not known, since Firedamp was not yet running" in mine.get("/sites/small/report", params=asked).text


def test_the_review_is_mailed_in_the_destinations_language_to_one_that_wants_no_alarms(mine):
    destinations, asked = "/v1/sites/small/destinations", {"name": "Manager", "reviews": ["week"], "wants": "no_alarms"}
    refused = mine.post(destinations, json=asked | {"address": "http://127.0.0.1:1/hook"})
    assert (refused.status_code, "attached files" in refused.text) == (422, True)
    with mail_server() as (address, mailbox):
        added = ok(mine.post(destinations, json=asked | {"channel": "apprise", "address": address, "language": "pl"}))
        assert added["reviews"] == ["week"]
        send(mine, FACE=1.6)
        limit_alarm(mine, "FACE")
        log = f"{destinations}/{added['destination_id']}/deliveries"
        eventually(
            lambda: [(it["type"], it["status"]) for it in ok(mine.get(log))["items"]] == [("review", "delivered")]
        )
        ok(mine.delete(f"{destinations}/{added['destination_id']}"))
    (received,) = mailbox
    files = {part.get_filename(): part.get_payload(decode=True) for part in received.iter_attachments()}
    assert "21 paź 2024" in received["subject"]
    assert '<html lang="pl">' in files["small-week-2024-10-21.html"].decode()
    assert totals(workbook(files["small-week-2024-10-21.xlsx"]))["events", ""] == (6, 1)


@needs_real_data
def test_a_real_longwall_has_the_figures_that_plain_loops_give(tmp_path):
    folder = REAL_DATA / "longwall-30s"
    analyze(folder / "readings.csv", Setup(load_site(folder / "site.yaml")), tmp_path, forecast=False)
    with (folder / "readings.csv").open() as file:
        rows = list(csv.DictReader(file))
    gas, machine = ([(second(row["time"]), float(row[name])) for row in rows] for name in ("MM116", "PD"))
    found = by_shift(workbook((tmp_path / "review.xlsx").read_bytes()), "MM116", UTC)
    assert sum(it["exceedances"] for it in found.values()) == 33
    assert_as_plain(found, figures_by_shift(gas, machine, UTC, 1.3, 1.5, 30, 120), gas[0][0])


@pytest.mark.parametrize(("interval_s", "lost_min"), [(300, 10), (3600, None)])
def test_a_stop_that_only_the_next_reading_shows_is_lost_time_or_unknown(tmp_path, interval_s, lost_min):
    values = ["0.4,200", "0.4,200", "1.2,200", "0.4,0", "0.4,0", *["0.4,200"] * 9]
    rows = [f"{iso(START_S + step * interval_s)},{it}" for step, it in enumerate(values)]
    (tmp_path / "export.csv").write_text("\n".join(["time,RETURN,CUTTER", *rows]))
    site = parse_site(
        f"{{site: slow, timezone: UTC, interval_s: {interval_s}, baseline_s: 604800, sensors: {{"
        "RETURN: {subsystem: methane, unit: '%CH4', warning: 1.0, target: true, description: Tailgate},"
        "CUTTER: {subsystem: operation, unit: A}}}"
    )
    analyze(tmp_path / "export.csv", Setup(site), tmp_path, forecast=False)
    book = workbook((tmp_path / "review.xlsx").read_bytes())
    found = {figure: now for (figure, _), (now, _) in totals(book).items()}
    assert found["cutting_lost_min"] == lost_min
    assert found["cutting"] is not None
    assert [found[cause] for cause in ("air_loss", "drainage_loss", "pressure_fall", "gas_upstream")] == [None] * 4
    assert book["Meters"][0]["description"] == "Tailgate"


def test_a_row_with_a_wrong_year_does_not_fill_the_review_with_empty_shifts(tmp_path):
    rows = ["2000-01-01T07:00:00Z,1.2,200", "2024-01-01T07:00:00Z,0.4,200", "2024-01-01T07:00:10Z,1.2,200"]
    (tmp_path / "export.csv").write_text("\n".join(["time,RETURN,CUTTER", *rows]))
    analyze(tmp_path / "export.csv", Setup(small_site()), tmp_path, forecast=False)
    found = by_shift(workbook((tmp_path / "review.xlsx").read_bytes()), "RETURN", UTC).values()
    assert [(it["exceedances"], it["unobserved_min"] // 1440) for it in found] == [(1, 0), (None, 8765), (1, 0)]


def test_weeks_and_months_follow_the_sites_clock_and_leave_no_gap():
    site = small_site(timezone="Europe/Warsaw", reports={"day_starts": "02:30", "week_starts": "sunday"})
    assert week_at(site, ms("2024-03-31T01:59+01:00"))[1:] == (
        ms("2024-03-24T02:30+01:00"),
        ms("2024-03-31T03:30+02:00"),
    )
    assert month_at(site, ms("2024-03-01T02:00+01:00"))[1:] == (
        ms("2024-02-01T02:30+01:00"),
        ms("2024-03-01T02:30+01:00"),
    )
    for period_at in (week_at, month_at):
        at_ms = period_at(site, ms("2023-12-01T12:00Z")).end_ms
        while at_ms < ms("2025-02-01T00:00Z"):
            period = period_at(site, at_ms)
            assert (period.start_ms, period) == (at_ms, period_at(site, period.end_ms - 1))
            at_ms = period.end_ms
