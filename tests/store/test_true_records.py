"""The past is judged by the limits of its own time, and rows of earlier releases gain their times."""

import re

import numpy as np
import pytest
from msgspec.structs import replace

from firedamp.store.engine import SQLITE_FILE, connect
from firedamp.store.migrate import upgrade
from firedamp_event_detector.earlier_rows import add_times
from firedamp_ingest import repeats
from firedamp_reporting_api.store.events import exceedances_between
from tests.stored.history import RELEASES, unpacked
from tests.support.live import body_of, eventually, live
from tests.support.mines import START_MS, frames_of, small_site
from tests.support.people import PROMPT_SITE, limit_alarm, ok, send

SITE, API = small_site(), "/v1/sites/small"
HISTORY = frames_of(SITE, RETURN=[0.4, 0.8, 0.8, 0.4] + [0.4] * 40 + [1.2, 1.2] + [0.4] * 40)
AS_IT_WAS = [(1.2, 1.0, 20, 0)]


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setattr(repeats, "_among", lambda digests, *_: np.zeros(len(digests), bool))  # all is long forgotten
    with live(tmp_path, "ingest", "event-detector", "alert-grader", "reporting-api", sites=(PROMPT_SITE,)) as client:
        yield client


def set_warning(mine, warning):
    ok(mine.patch(f"{API}/sensors/RETURN/limits", json={"warning": warning, "reason": "New plan"}))


def post(mine, frames, backfill=True):
    ok(mine.post(f"{API}/readings", json=body_of(frames, backfill)))


def past(mine, what="exceedances"):
    """What is recorded of 2020, once a reading sent now has come through."""
    send(mine, FACE=(peak := 2 + max((it["peak"] for it in listed(mine, "exceedances")), default=0)))
    eventually(lambda: any(it["peak"] == peak for it in listed(mine, "exceedances")))
    return [it for it in listed(mine, what) if it["start"].startswith("2020")]


def listed(mine, what):
    return ok(mine.get(f"{API}/{what}"))["items"]


def figures(rows):
    return [(it["peak"], it["limit"], it["at_warning_s"], it["at_alarm_s"]) for it in rows]


def test_history_that_is_sent_again_changes_nothing(mine):
    post(mine, HISTORY)
    before = past(mine)
    assert figures(before) == AS_IT_WAS
    for warning in (0.7, 1.3):
        set_warning(mine, warning)
        post(mine, HISTORY)
        assert past(mine) == before


@pytest.mark.parametrize("newest", [True, False], ids=["as the newest readings", "into a gap"])
def test_a_backfill_is_judged_by_the_limits_of_its_time_and_live_gas_by_the_present_ones(mine, newest):
    set_warning(mine, 0.7)
    if not newest:
        send(mine)
    post(mine, HISTORY)
    assert figures(past(mine)) == AS_IT_WAS
    assert [it["peak"] for it in past(mine, "events")] == [1.2]
    send(mine, RETURN=0.8)
    limit_alarm(mine, "RETURN")
    eventually(lambda: [it["peak"] for it in listed(mine, "events")] == [1.2, 0.8])

    chart = mine.get("/sites/small/trends", params={"hours": 1}).text
    assert sorted(re.findall(r">((?:warning|alarm) [\d.]+)</text>", chart)) == [
        "alarm 1.5",
        "warning 0.7",
        "warning 1.0",
    ]


def test_a_replay_is_judged_by_the_present_limits_and_stays_so_when_it_is_sent_again(mine):
    set_warning(mine, 1.3)
    post(mine, replace(HISTORY, values=HISTORY.values + 0.25 * (HISTORY.values == 1.2)), backfill=False)
    post(mine, later := frames_of(SITE, [860, 870, 880], RETURN=[0.4, 1.2, 0.4]), backfill=False)
    before = past(mine)
    assert figures(before) == [(1.45, 1.3, 20, 0)]
    post(mine, later)
    assert past(mine) == before


@pytest.mark.parametrize("release", [it for it in RELEASES if it.name in ("0.1.0", "0.2.0")], ids=lambda it: it.name)
def test_rows_of_an_earlier_release_gain_their_times_and_keep_the_rest(release, tmp_path):
    upgrade(engine := connect(f"sqlite:///{unpacked(release, SQLITE_FILE, tmp_path)}"))
    with engine.connect() as db:
        ended, still_open = exceedances_between(db, "small", 0, 2 * START_MS)
    assert add_times(engine) == still_open.start_ms
    with engine.connect() as db:
        after = exceedances_between(db, "small", 0, 2 * START_MS)
    assert after == [replace(ended, at_warning_s=50, at_alarm_s=0), still_open]
    engine.dispose()
