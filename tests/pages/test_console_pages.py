import html
import re

import numpy as np
import pytest

from firedamp.clock import now_ms
from firedamp.schemas.risk import Figures, WarningScore
from firedamp.store.conditions import record_conditions
from firedamp_reporting_api.times import format_time
from tests.support.live import eventually, live
from tests.support.mines import RESTING
from tests.support.people import OTHER_SITE, PROMPT_SITE, browser, limit_alarm, ok, send, signed_in
from tests.support.results import record

DAY_MS = 86_400_000
ODD = "=<u>a/b?#%"
ODD_SITE = PROMPT_SITE.replace("BARO", f"'{ODD}'").replace("unit: hPa", "unit: <u>, location: <u>, warning: 1100")


@pytest.fixture
def mine(tmp_path):
    with live(tmp_path, sites=[ODD_SITE, OTHER_SITE]) as client:
        yield client


def load_history(mine):
    """Two hours up to now, with one event in the first."""
    frames = np.arange(720)
    rise, start_ms = np.exp(-(((frames - 300) / 12) ** 2)), now_ms() - 720 * 10_000
    series = {"FACE": 0.3 + 0.5 * rise, "RETURN": 0.4 + 0.8 * np.roll(rise, 6), ODD: np.full(720, 1000)}
    body = [
        {
            "time": format_time(start_ms + frame * 10_000),
            "values": RESTING | {name: round(float(values[frame]), 1) for name, values in series.items()},
        }
        for frame in frames.tolist()
    ]
    ok(mine.post("/v1/sites/small/readings", json={"frames": body, "backfill": True}))
    eventually(lambda: "as GraphML" in crawl(mine, "/sites/small/events", "/sites/small/events/").popitem()[1])


def crawl(client, start="/", within="/", skip=r"/report\?"):
    """Every page that links lead to, by address."""
    pages, waiting = {}, [start]
    while waiting:
        answer = client.get(address := waiting.pop())
        assert answer.status_code == 200, f"{address}: {answer.status_code}"
        pages[address] = answer.text
        links = set(map(html.unescape, re.findall(r'<a (?!download)[^>]*?href="(/[^"]*)"', answer.text)))
        waiting += [
            link for link in links - {*pages, *waiting} if link.startswith(within) and not re.search(skip, link)
        ]
    return pages


def test_every_link_leads_to_a_page_on_which_names_stay_text(mine):
    load_history(mine)
    send(mine, **{ODD: 1200})
    limit_alarm(mine, ODD)
    ok(mine.post("/v1/sites/small/notes", json={"text": "<u>"}))
    pages = crawl(mine)
    assert len(pages) > 35
    assert [address for address, page in pages.items() if "<u>" in page] == []
    assert "=&lt;u&gt;a/b?#%" in pages["/sites/small/meters/%3D%3Cu%3Ea%2Fb%3F%23%25"]

    seen = crawl(signed_in(mine, "viewer", "viewer"))
    assert not any("/sites/other" in page for page in seen.values())
    assert {address for address, page in seen.items() if "data-method" in page} == {"/account", "/sign-in"}


def test_a_stranger_is_sent_to_sign_in_and_then_back(mine):
    answer = browser(mine).get("/sites/small/trends?hours=8")
    assert answer.headers["Location"] == "/sign-in?next=%2Fsites%2Fsmall%2Ftrends%3Fhours%3D8"


def test_the_overview_puts_the_worst_site_first(mine):
    send(mine, FACE=1.6)
    limit_alarm(mine, "FACE")
    assert re.findall(r'id="site-(\w+)" class="standing (\w+)', mine.get("/").text) == [
        ("small", "red"),
        ("other", "unknown"),
    ]


def test_an_alarm_that_came_and_went_unseen_is_shown_on_every_page(mine):
    send(mine, FACE=1.6)
    send(mine)
    limit_alarm(mine, "FACE", state="returned_unacknowledged")
    assert "came and went, not acknowledged" in mine.get("/account").text


def test_a_trend_shows_each_limit_for_the_time_that_it_was_in_force(mine):
    send(mine)
    ok(mine.patch("/v1/sites/small/sensors/RETURN/limits", json={"warning": 0.8, "reason": "Ordered"}))
    changed_ms = now_ms()
    asked = {"start": format_time(changed_ms - DAY_MS), "end": format_time(changed_ms + DAY_MS)}
    page = mine.get("/sites/small/trends", params=asked).text
    spans = re.findall(r'<line x1="([\d.]+)%" x2="([\d.]+)%"[^>]*rule orange', page)
    assert [(round(float(start)), round(float(end))) for start, end in spans] == [(50, 100), (0, 50)]
    assert re.findall(r">(warning [\d.]+)</text>", page) == ["warning 0.8", "warning 1.0"]


@pytest.mark.parametrize(("version", "shown"), [(None, True), ("0123456789ab", False)], ids=["in force", "replaced"])
def test_a_stale_model_is_said_to_be_so_until_it_is_replaced(mine, version, shown):
    figures = {"warning": Figures(0.25, 0.4, 31), "pre_alarm": Figures(None, 0.1, 9)}
    score = WarningScore(at_ms=DAY_MS, since_ms=0, model_version=version, shadow=False, events=4, stale=True, **figures)
    record(mine.engine, record_conditions, score)
    page = mine.get("/sites/small/models").text
    assert ("Stale: train again" in page and ">25%" in page and ">10%" in page) == shown
    assert ("Stale model" in mine.get("/sites/small").text) == shown


@pytest.mark.parametrize(("least", "shadow", "shown"), [(0.23, False, True), (None, False, False), (0.23, True, False)])
def test_a_warning_that_its_budget_has_made_less_sensitive_is_said_to_be_so(mine, least, shadow, shown):
    figures = {"warning": Figures(1, 0.2, 31), "pre_alarm": Figures(1, 0.1, 9), "least_probability": least}
    score = WarningScore(at_ms=DAY_MS, since_ms=0, model_version=None, shadow=shadow, events=4, stale=False, **figures)
    record(mine.engine, record_conditions, score)
    for path in ("/sites/small", "/sites/small/models"):
        assert ("needs a chance of at least 23%" in mine.get(path).text) == shown


def test_a_meter_of_a_closed_face_offers_a_return_to_service_only_if_it_is_out_itself(mine):
    ok(mine.post("/v1/sites/small/sensors/FACE/take-out-of-service", json={"reason": "Burnt"}))
    ok(mine.post("/v1/sites/small/close", json={"reason": "Worked out"}))
    assert "Return it to service" in mine.get("/sites/small/meters/FACE").text
    page = mine.get("/sites/small/meters/AIR").text
    assert "Return it to service" not in page and "The whole face is closed" in page
