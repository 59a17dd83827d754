"""Which language the console speaks to whom, and that no English is left on a Chinese screen."""

import html
import re

import pytest
from argon2 import PasswordHasher, profiles

from firedamp.clock import now_ms
from firedamp_presentation.language import use_language
from firedamp_reporting_api.console import alarm_banner
from firedamp_reporting_api.store import people
from tests.pages.test_console_pages import crawl
from tests.support.live import live
from tests.support.mines import described_site, frames_of, small_site
from tests.support.people import OTHER_SITE, audited, browser, limit_alarm, ok, send, sign_in, signed_in
from tests.support.results import gas, record_everything

API = "/v1/sites/small"
SITE = described_site("回风巷") + "language: zh\nsource: {grace_s: 0}\ndetection: {off_delay_s: 0}\n"
ENGLISH_SITE = OTHER_SITE.replace("other", "west")
IN_CHINESE = {"X-Console-Language": "zh-Hans"}
WHY = {"reason": "按规定"}
# Names, units and formats. Whatever the test's users write is Chinese.
NOT_ENGLISH = """
    small west AIR FACE RETURN BARO CUTTER admin firedamp Firedamp UTC CH hPa English Polski
    CSV csv xlsx GraphML JSON YAML HTTP Kafka JavaScript webhook apprise Apprise http https ISA
    PNG JPEG WebP GIF BMP TIFF PDF SVG CAD
"""


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    """With two past events, an alarm that sounds, and a trace of most things that people can do."""
    services = ("ingest", "event-detector", "alert-grader", "reporting-api")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(people, "hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))
        with live(tmp_path_factory.mktemp("mine"), *services, sites=[SITE, ENGLISH_SITE]) as client:
            methane = gas((0.4, 120), (2.2, 9), (0.4, 181), (0.8, 10), (1.2, 10), (0.4, 90))
            frames = frames_of(small_site(), RETURN=methane, AIR=gas((2.0, 300), (0.8, 30), (2.0, 90)))
            record_everything(client.engine, small_site(), [frames])
            client.chief = signed_in(client, "矿长", "administrator", "*")
            work_a_shift(
                client, browser(client, headers={**client.chief.headers, **IN_CHINESE}, cookies=client.chief.cookies)
            )
            yield client


def work_a_shift(mine, chief):
    send(mine)
    declared = ok(chief.post(f"{API}/calibrations", json={"sensor": "FACE", "test_gas": 2}))
    calibration = f"{API}/calibrations/{declared['calibration_id']}"
    ok(chief.post(f"{calibration}/end", json={"done": True}))
    ok(chief.post(f"{calibration}/result", json={"zero_left": 0, "span_left": 2, "response_s": 20}))
    ok(chief.patch(f"{API}/sensors/FACE/limits", json={"warning": 0.9} | WHY))
    ok(chief.post(f"{API}/sensors/BARO/move", json={"location": "井口"} | WHY))
    ok(chief.post(f"{API}/sensors/CUTTER/take-out-of-service", json=WHY))
    ok(chief.post(f"{API}/notes", json={"text": "注意上隅角"}))
    ok(
        chief.post(
            f"{API}/exceedances/small-RETURN-high-20200106T002000Z/findings",
            json={"cause": "gas_test", "action": "已查"},
        )
    )
    ok(chief.post("/v1/tokens", json={"name": "网关", "sites": ["*"], "scopes": ["read", "write"]}))
    ok(chief.post("/v1/sites/west/close", json=WHY))
    send(mine, RETURN=1.6, AIR=0.9)
    ok(chief.post(f"/v1/alarms/{limit_alarm(mine, 'AIR')['alarm_id']}/acknowledge", json={"comment": "已查"}))
    limit_alarm(mine, "RETURN")


def english_on(page):
    page = re.sub(r"<(script|style|textarea|code)\b.*?</\1>|\w+://[\w:@./]+", " ", page, flags=re.S)
    spoken = re.findall(r'(?:aria-label|title|alt|placeholder|data-done|data-confirm)="([^"]*)"', page)
    text = html.unescape(" ".join([re.sub(r"<[^>]*>", " ", page), *spoken]))
    text = re.sub(
        r"test\W+To test with|(risk-scorer|forecaster) 服务", " ", text
    )  # who added the site; services' names
    return set(re.findall(r"[A-Za-z]{2,}", text)) - set(NOT_ENGLISH.split())


def language_of(client, path, **headers):
    return re.search(r'<html lang="(.*?)"', client.get(path, headers=headers).text)[1]


def test_no_english_is_left_on_a_chinese_page(mine):
    pages = crawl(mine.chief, within="/sites/small", skip=r"/(report|trends)\?") | crawl(
        mine.chief, "/admin/users", "/admin"
    )
    reports = [f"/sites/small/report?period={period}" for period in ("shift", "week")]
    refused = ["/sites/small/trends?hours=x", "/sites/small/meters/井口"]
    for path in ["/alarms", "/account", *reports, *(f"{it}&at=2020-01-06T00:30:00Z" for it in reports), *refused]:
        pages[path] = mine.chief.get(path).text
    for sensor in ("AIR", "RETURN"):
        pages[sensor] = mine.chief.get(f"/alarms/{limit_alarm(mine, sensor)['alarm_id']}").text
    assert len(pages) > 30
    leaks = [f"{path}: {sorted(words)}" for path, page in pages.items() if (words := english_on(page))]
    assert not leaks, "\n".join(leaks)
    assert "RETURN (回风巷) 达到或超过报警限值 1.5 %CH4" in pages["RETURN"]
    assert {"Normal", "Meters"} & english_on(mine.get("/sites/small").text)


def test_a_page_follows_its_user_else_its_site_and_the_sign_in_page_the_browser(mine):
    user = signed_in(mine, "调度员", "dispatcher")
    assert [language_of(user, path) for path in ("/", "/sites/small", "/sites/west")] == ["zh-Hans"] * 3
    assert language_of(mine.chief, "/sites/west") == language_of(mine, "/sites/small") == "en"

    ok(user.put("/v1/session/language", json={"language": "pl"}))
    elsewhere = browser(mine)
    assert language_of(elsewhere, "/sign-in", **{"Accept-Language": "de,zh-CN;q=0.9,en;q=0.8"}) == "zh-Hans"
    assert ok(sign_in(elsewhere, "调度员"))["language"] == language_of(elsewhere, "/sites/small") == "pl"
    assert user.put("/v1/session/language", json={"language": "de"}).status_code == 422
    ok(user.put("/v1/session/language", json={"language": None}))
    assert language_of(elsewhere, "/sites/small") == "zh-Hans"


def test_a_grade_that_is_reused_is_in_each_readers_language(mine, monkeypatch):
    monkeypatch.setattr(alarm_banner, "REUSE_MS_PER_SITE", 60_000)
    monkeypatch.setattr(alarm_banner, "REUSE_AT_MOST_MS", 60_000)
    cache = alarm_banner.GradeCache()
    with mine.engine.connect() as connection:
        for code, reason in [("zh", "工作面已停采。"), ("en", "The face is closed.")]:
            with use_language(code):
                assert cache.of(connection, ["west"], now_ms())["west"].summary.reason == reason


def test_the_api_and_the_store_stay_english_and_only_the_consoles_refusals_are_translated(mine):
    def refusal(body, **headers):
        return mine.chief.patch(f"{API}/sensors/FACE/limits", json=body, headers=headers).json()["detail"]

    assert refusal({"alarm": 0.5} | WHY, **{"Accept-Language": "zh"}).endswith("FACE: 0.5 is below warning, 0.9.")
    assert refusal({"alarm": 0.5} | WHY, **IN_CHINESE) == "FACE 的报警限值：0.5 低于警戒限值 0.9。"
    assert refusal({"alarm": 2}, **IN_CHINESE) == "body.reason: 此项必填"
    assert sign_in(browser(mine, headers=IN_CHINESE), "无名").json()["detail"] == "用户名或密码错误。"

    status = ok(mine.chief.get(f"{API}/status"))
    assert status["reason"].startswith("RETURN has reached its alarm limit of 1.5 %CH4.")
    assert status["readings"]["RETURN"]["description"] == "回风巷"
    changes = [it["details"]["change"] for it in audited(mine, "site.publish")]
    assert "Published site file 2 (FACE: warning limit from 1 to 0.9)" in changes
