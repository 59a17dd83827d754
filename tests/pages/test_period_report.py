import csv
import html
import io
import re
from datetime import datetime

import fastexcel
import numpy as np
import pytest

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp_reporting_api.shifts import day_at, shift_at
from firedamp_reporting_api.times import format_time
from tests.support.live import eventually, live
from tests.support.mines import RESTING, small_site
from tests.support.people import PROMPT_SITE, limit_alarm, ok, send, signed_in

WARSAW = PROMPT_SITE.replace("UTC", "Europe/Warsaw").replace("interval_s: 10", "interval_s: 600")
HOUR_MS = 3_600_000


def ms(time):
    return round(datetime.fromisoformat(time).timestamp() * 1000)


def sheets(mine, **asked):
    answer = mine.get("/sites/small/report", params=asked | {"format": "csv"})
    assert answer.status_code == 200, answer.text
    parts = (part.partition("\r\n") for part in answer.content.decode("utf-8-sig").strip().split("\r\n\r\n"))
    return {name: list(csv.DictReader(io.StringIO(table))) for name, _, table in parts}


def summary(found):
    return {row["item"]: row["value"] for row in found["Summary"]}


def load(mine, start, values):
    frames = [
        {"time": format_time(ms(start) + step * 600_000), "values": RESTING | {"RETURN": value}}
        for step, value in enumerate(values)
    ]
    ok(mine.post("/v1/sites/small/readings", json={"frames": frames, "backfill": True}))


@pytest.fixture
def mine(tmp_path):
    with live(tmp_path, sites=[WARSAW]) as client:
        yield client


@pytest.mark.parametrize(
    ("midnight", "hours"), [("2024-03-31T00:00+01:00", 23), ("2024-10-27T00:00+02:00", 25)], ids=["spring", "autumn"]
)
def test_daily_figures_on_the_days_that_the_clocks_change(mine, midnight, hours):
    """The day's first and last readings are in it, and the high ones ten minutes outside it are not."""
    day = [0.8, *[0.4] * (6 * hours - 2), 0.2]
    load(mine, format_time(ms(midnight) - 600_000), [0.9, *day, 0.9])
    send(mine)
    eventually(lambda: summary(sheets(mine, period="day", at=midnight[:10]))["result"] == "No limit was reached.")
    found = sheets(mine, period="day", at=midnight[:10])
    row = next(row for row in found["Sensors"] if row["sensor"] == "RETURN")
    assert float(summary(found)["hours"]) == hours
    assert (int(row["readings"]), row["maximum"], row["minimum"]) == (6 * hours, "0.8", "0.2")
    assert ms(row["maximum_at"]) == ms(midnight)
    assert float(row["mean"]) == pytest.approx(np.mean(day))
    night = sheets(mine, period="shift", at=f"{midnight[:10]}T01:00")
    assert float(summary(night)["hours"]) == hours - 16


def test_shifts_and_days_leave_no_gap_even_where_one_starts_in_the_missing_hour():
    site = small_site(timezone="Europe/Warsaw", reports={"shifts": {"B": "14:30", "A": "02:30"}, "day_starts": "02:30"})
    for period_at in (shift_at, day_at):
        at_ms = period_at(site, ms("2024-03-29T12:00Z")).end_ms
        while at_ms < ms("2024-10-30T00:00Z"):
            period = period_at(site, at_ms)
            assert period.start_ms == at_ms
            assert period == period_at(site, period.end_ms - 1)
            at_ms = period.end_ms


def test_two_shifts_cannot_start_together():
    with pytest.raises(InputError, match=r"reports\.shifts: two shifts start at the same time"):
        small_site(reports={"shifts": {"A": "06:00", "B": "06:00"}})


def test_a_period_without_readings_is_incomplete_and_one_to_come_is_refused(mine):
    send(mine)
    found = sheets(mine, period="day", at="2020-01-06")
    assert summary(found)["result"].startswith("Incomplete")
    assert {row["unobserved_s"] for row in found["Sensors"]} == {"86400.0"}
    for asked, why in [
        ({"period": "day", "at": "2999-01-01"}, "has not begun yet"),
        ({"start": "2020-01-02", "end": "2020-01-01"}, "must end after it starts"),
        ({"start": "1980-01-01"}, "at most 1,100 days"),
        ({"start": "0001-01-01"}, "Give a year"),
    ]:
        answer = mine.get("/sites/small/report", params=asked)
        assert (answer.status_code, why in answer.text) == (422, True)


def test_a_shift_with_an_alarm_a_calibration_and_a_retired_meter(mine):
    dispatcher = signed_in(mine, "dispatcher", "dispatcher")
    send(mine)
    ok(
        dispatcher.post(
            "/v1/sites/small/calibrations", json={"sensor": "RETURN", "test_gas": 2.2, "comment": "@weekly"}
        )
    )
    send(mine, FACE=1.6)
    alarm_id = limit_alarm(mine, "FACE")["alarm_id"]
    ok(dispatcher.post(f"/v1/alarms/{alarm_id}/acknowledge", json={"comment": "<b>stopped</b>"}))
    ok(dispatcher.post("/v1/sites/small/notes", json={"text": "=1+1"}))
    ok(mine.post("/v1/sites/small/sensors/FACE/retire", json={"reason": "Burnt"}))

    asked = {"start": format_time(now_ms() - HOUR_MS), "end": format_time(now_ms() + HOUR_MS)}
    found = sheets(dispatcher, **asked)
    assert summary(found)["finished"] == "False"
    assert next(row["maximum"] for row in found["Sensors"] if row["sensor"] == "FACE") == "1.6"
    assert [(row["sensor"], row["severity"]) for row in found["Exceedances"]] == [("FACE", "alarm")]
    (alarm,) = (row for row in found["Alarms"] if row["kind"] == "limit")
    assert alarm["answered_by"] == "dispatcher"
    assert float(alarm["answered_after_s"]) >= 0
    assert (found["Calibrations"][0]["comment"], found["Notes"][0]["text"]) == ("'@weekly", "'=1+1")
    assert ("FACE", "retire") in [(row["sensor"], row["change"]) for row in found["Changes"]]

    book = fastexcel.read_excel(dispatcher.get("/sites/small/report", params=asked | {"format": "xlsx"}).content)
    assert book.sheet_names == list(found)
    assert book.load_sheet("Notes").to_polars()["text"].to_list() == ["=1+1"]
    page = dispatcher.get("/sites/small/report", params=asked).text
    assert "dispatcher: &lt;b&gt;stopped&lt;/b&gt;" in page
    assert "Not finished" in page


def test_pages_of_a_long_register_add_up_to_the_whole_report_and_say_that_they_are_parts(mine, monkeypatch):
    monkeypatch.setattr("firedamp_reporting_api.period_report.page.ROWS_A_PAGE", 2)
    load(mine, "2024-01-10T00:00Z", [value for peak in (1.1, 1.2, 1.3, 1.4, 1.7) for value in (peak, 0.4, 0.4, 0.4)])
    send(mine)
    asked = {"period": "day", "at": "2024-01-10"}
    eventually(lambda: len(sheets(mine, page=1, **asked)["Exceedances"]) == 5)

    def follow(page, words):
        link = re.search(f'href="([^"]*)">{words}', page)
        return link and mine.get("/sites/small/report" + html.unescape(link[1])).text

    def peaks(page):
        return re.findall(r'<td class="num">([\d.]+) %CH4', page)

    pages = [mine.get("/sites/small/report", params=asked | {"page": 1}).text]
    while later := follow(pages[-1], "Later"):
        pages.append(later)
    assert list(map(peaks, pages)) == [["1.1", "1.2"], ["1.3", "1.4"], ["1.7"]]
    assert all("not the whole record" in page and "1 of them at the alarm limit" in page for page in pages)
    for whole in (follow(pages[1], "the whole report"), mine.get("/sites/small/report", params=asked).text):
        assert len(peaks(whole)) == 5 and "not the whole record" not in whole
