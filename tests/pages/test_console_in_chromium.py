"""A dispatcher and an administrator at a real console."""

import re
import threading
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from firedamp.clock import now_ms
from firedamp.models import Model
from firedamp.site import parse_site
from firedamp_reporting_api.times import format_time
from tests.support.chromium import chromium_page
from tests.support.console import console_server
from tests.support.live import eventually
from tests.support.mines import RESTING
from tests.support.people import PASSWORD, add_user, audited, ok
from tests.support.receivers import webhook_receiver

pytestmark = pytest.mark.browser

METER = "<img src=x onerror=alert(1)>"
COMMENT = '=HYPERLINK("x") <script>alert(2)</script>'
SITE = f"""
site: small
timezone: UTC
interval_s: 1
baseline_s: 600
silent_after_s: 6
source: {{grace_s: 0}}
sensors:
  "{METER}": {{subsystem: methane, unit: "%CH4", resolution: 0.1, warning: 1.0, alarm: 1.5}}
  AIR: {{subsystem: ventilation, unit: m/s, resolution: 0.1}}
airflow: [[AIR, "{METER}"]]
"""
COUNT_NOTES = """
window.notes = 0;
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (...when) { window.notes += 1; return start.apply(this, when); };
"""


@contextmanager
def feed(server):
    """Sends the values of the dictionary that it gives, until it ends."""
    values, cut = {"AIR": RESTING["AIR"], METER: 0.3}, threading.Event()

    def keep_sending():
        while not cut.wait(0.5):
            frame = {"time": format_time(now_ms()), "values": dict(values)}
            ok(server.ingest.post("/v1/sites/small/readings", json={"frames": [frame]}))

    sender = threading.Thread(target=keep_sending)
    sender.start()
    try:
        yield values
    finally:
        cut.set()
        sender.join()


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def expect_horn(page):
    before = page.evaluate("notes")
    eventually(lambda: page.evaluate("notes") > before)


def test_a_night_shift(tmp_path):
    with console_server(tmp_path, sites=[SITE]) as server, chromium_page(server.url) as page:
        add_user(server.client, "dispatcher", "dispatcher")
        page.context.add_init_script(COUNT_NOTES)
        grade, gauge = page.locator("#standing .word:visible"), page.locator(".gauge").last
        alarm = page.locator(".alarm", has_text="limit of")

        with feed(server) as values:
            page.goto(f"{server.url}/sites/small")
            sign_in(page, "dispatcher", "not the password")
            expect(page.locator("#toast")).to_contain_text("Not done")
            sign_in(page, "dispatcher")
            expect(grade).to_contain_text("Normal")
            expect(gauge).to_contain_text(f"{METER} Methane 0.3 %CH4")
            expect(page.locator("#no-sound")).to_be_hidden()
            assert page.evaluate("notes") == 0
            page.get_by_role("button", name="Test the horn").click()
            expect(page.locator("#toast")).to_contain_text("The horn was sounded")
            assert page.evaluate("notes") > 0

            values[METER] = 1.1
            expect(grade).to_contain_text("Warning")
            expect(alarm).to_contain_text(
                re.compile(r"Not acknowledged.*warning limit.*slow or stop cutting", re.DOTALL)
            )
            expect_horn(page)
            alarm.get_by_role("button", name="Acknowledge").press("Enter")
            expect(alarm).to_contain_text("Acknowledged, still active")
            expect(page.locator("#pulse")).not_to_have_attribute("data-level", "warning")

            page.reload()
            expect(alarm).to_contain_text("Acknowledged, still active")
            expect(grade).to_contain_text("Warning")

            # What is being typed survives the refresh that brings worse news.
            alarm.get_by_role("link").click()
            page.locator("#shelve").get_by_label("Reason").fill("half a thou")
            values[METER] = 1.6
            expect(page.locator("#pulse")).to_contain_text(f"ALARM small: {METER} is at or above its alarm limit")
            expect(alarm).to_contain_text("Not acknowledged")
            expect(page.locator("#shelve").get_by_label("Reason")).to_be_focused()
            expect(page.locator("#shelve").get_by_label("Reason")).to_have_value("half a thou")
            page.get_by_label("What was done").fill(COMMENT)
            page.get_by_role("button", name="Acknowledge and save").click()
            expect(page.locator("#history")).to_contain_text(COMMENT)
            page.get_by_role("link", name="Now", exact=True).click()

        # The feed is cut. The alarm stands, and nothing looks live.
        expect(page.locator("#pulse")).to_contain_text("No readings arrive")
        expect(page.locator("#standing")).to_contain_text("Last seen at 1.6 %CH4, blind for")
        expect(grade).to_contain_text("Alarm")
        expect(gauge).to_contain_text("Alarm · No signal")
        expect(gauge.locator(".value")).to_have_css("text-decoration-line", "line-through")
        expect(alarm).to_contain_text("Blind for")
        assert page.locator("img, main script").count() == 0
        page.locator("#pulse").get_by_role("button", name="Acknowledge").dblclick()
        expect(page.locator(".alarm", has_text="No readings arrive from")).to_contain_text("Acknowledged")

        server.stop()
        expect(page.locator("#lost")).to_be_visible()
        expect(grade).to_have_text("UnknownNot live")
        expect_horn(page)
        page.get_by_role("link", name="Trends").click()
        expect(page.locator("#toast")).to_contain_text("could not be opened")
        expect(page.locator("#lost")).to_be_visible()

        server.start().wait_until_ready()
        expect(page.locator("#lost")).to_be_hidden()
        expect(alarm).to_contain_text("Acknowledged, still active")

        # A screen that nobody has touched cannot sound, and says so.
        untouched = page.context.new_page()
        untouched.goto(server.url)
        expect(untouched.locator("#no-sound")).to_be_visible()
        untouched.keyboard.press("a")
        expect(untouched.locator("#no-sound")).to_be_hidden()
        untouched.close()

        ok(server.client.patch("/v1/users/dispatcher", json={"disabled": True}))
        expect(page.locator("#signed-out")).to_be_visible()
        expect(grade).to_have_text("UnknownNot live")


def test_with_the_server_down_no_open_page_says_anything_calm(tmp_path):
    calm = re.compile(
        r"\b(normal|steady|green|under its limit|throughout|no limit was|no alarm is|is reporting)\b", re.I
    )
    site = SITE.replace("alarm: 1.5}", "alarm: 1.5, target: true}").replace("silent_after_s: 6", "silent_after_s: 60")
    with console_server(tmp_path, sites=[site]) as server, chromium_page(server.url) as page:
        add_user(server.client, "dispatcher", "dispatcher")
        times_ms, values = range(now_ms() - 3_600_000, now_ms(), 5000), {"AIR": RESTING["AIR"], METER: 0.3}
        history = [{"time": format_time(time_ms), "values": values} for time_ms in times_ms]
        ok(server.ingest.post("/v1/sites/small/readings", json={"frames": history, "backfill": True}))
        with feed(server):
            page.goto(f"{server.url}/sites/small")
            sign_in(page, "dispatcher")
            expect(page.locator("[data-target]")).to_contain_text(re.compile("steady.*Green", re.DOTALL))
            pages = [page]
            for path in ("/", "/alarms", "/sites/small/alarms", "/sites/small/handover"):
                pages.append(page.context.new_page())
                pages[-1].goto(server.url + path)
                expect(pages[-1].locator("main")).to_contain_text(calm, use_inner_text=True)
        server.stop()
        for left_open in pages:
            expect(left_open.locator("#lost")).to_be_visible()
            assert calm.findall(left_open.locator("body").inner_text()) == [], left_open.url


def type_limits_in_polish(page, server):
    def try_limit(typed):
        page.locator("#limits [name=warning]").fill(typed)
        page.locator("#limits [name=reason]").fill("Zarządzenie")
        page.locator("#limits button").click()

    page.goto(f"{server.url}/sites/small/meters/{quote(METER)}")
    expect(page.locator("#limits [name=alarm]")).to_have_value("1,5")
    for typed, refusal in [("1.250", "np. 1,5"), ("1,75", "1,75"), ("1 2", "np. 1,5")]:
        try_limit(typed)
        expect(page.locator("#toast.failed")).to_contain_text(refusal)
    try_limit("1,250")
    expect(page.locator("#limits [name=warning]")).to_have_value("1,25")
    assert audited(server.client, "site.")[0]["details"]["changes"][f"sensors.{METER}.warning"]["after"] == 1.25


def test_each_form_of_the_administration(tmp_path):
    with (
        console_server(tmp_path, sites=[SITE]) as server,
        chromium_page(server.url) as page,
        webhook_receiver() as hook,
    ):
        add_user(server.client, "chief", "administrator", "*")

        def follow(*links):
            for link in links:
                page.get_by_role("link", name=link, exact=True).last.click()
                expect(page.locator("#page")).to_be_focused()
                page.locator("#page").blur()

        def submit(button, action, twice=False, **fields):
            form = page.locator("form:visible", has=page.get_by_role("button", name=button, exact=True)).last
            for name, value in fields.items():
                form.locator(f"[name={name}]").fill(value)
            before = len(audited(server.client, action))
            if twice:
                form.get_by_role("button", name=button, exact=True).click()
                expect(page.locator("#toast.failed")).to_contain_text("Press the button again")
            form.get_by_role("button", name=button, exact=True).click()
            eventually(lambda: len(audited(server.client, action)) > before, 20)
            eventually(lambda: page.evaluate("![...document.forms].some(form => form.sending)"))
            expect(page.locator("#toast.failed")).to_be_hidden()

        page.goto(f"{server.url}/sites/small/meters")
        sign_in(page, "chief")
        follow(METER)
        submit("Declare", "meter.calibrate", test_gas="2.2")
        submit("Change the limits", "site.", twice=True, warning="0.8", alarm="", reason="Ordered")
        expect(page.locator("main")).to_contain_text("Limits: warning 0.8. ")
        submit("Move", "meter.move", location="Return corner", reason="Advanced")
        submit("Take it out of service", "meter.take", twice=True, reason="Cable")
        expect(page.locator("#meters")).to_contain_text("Out of service")
        follow(METER)
        submit("Return it to service", "meter.return", reason="Mended")
        submit("Replace it", "meter.replace", reason="Drifting")
        submit("Close the face", "face.close", twice=True, reason="Mined out")
        submit("Reopen the face", "face.reopen", reason="Not quite")
        follow("AIR")
        submit("Retire it", "meter.retire", twice=True, reason="Gone")

        follow("Setup")
        submit("Put it in force", "site.", twice=True, text=SITE, reason="As it was")
        follow("Models")
        model = Model.assemble(parse_site(SITE), {"weights": b"1"}, "2020-01-06", "2020-01-08", seed=0)
        model.save(tmp_path / "model")
        page.get_by_label("Files").set_input_files(list((tmp_path / "model").iterdir()))
        submit("Add the model", "model.add")
        for button, state in [("Run it in shadow", "Shadow"), ("Put it in force", "In force"), ("Roll back", "Stored")]:
            submit(button, "model.", reason="Trying it")
            expect(page.locator("#stored tr", has_text=model.version)).to_contain_text(state)
        follow("Handover")
        submit("Save the note", "note.add", text=COMMENT)
        expect(page.locator("#notes")).to_contain_text(COMMENT)
        follow("Trends")
        page.get_by_role("checkbox", name="AIR").check()
        page.get_by_role("button", name="week").click()
        expect(page).to_have_url(re.compile("sensor=AIR.*hours=168"))
        follow("Reports")
        with page.expect_download() as download:
            page.get_by_role("link", name="xlsx").first.click()
        assert re.fullmatch(r"small-[\d-]+\.xlsx", download.value.suggested_filename)

        follow("Destinations")
        submit("Add the destination", "destination.add", name="SCADA", address=hook.url)
        expect(page.locator("output")).to_contain_text("whsec_")
        submit("Send a test", "destination.test")
        expect(page.locator("#deliveries tr", has_text="test")).to_contain_text("Delivered")
        submit("Remove the destination", "destination.remove", twice=True, reason="Done")

        follow("Administration")
        page.locator("#add").get_by_label("small").select_option("engineer")
        submit("Add the user", "user.add", name="officer", password=PASSWORD)
        expect(page.locator("#user-officer")).to_contain_text("engineer at small")
        page.locator("#user-officer summary").click()
        page.locator("#user-officer").get_by_label("Disabled").check()
        submit("Save", "user.change", reason="Left")
        follow("Tokens")
        page.get_by_label("small").check()
        page.get_by_label("write").check()
        submit("Issue the token", "token.issue", name="gateway")
        token = {"Authorization": f"Bearer {page.locator('output').text_content()}"}
        ok(server.ingest.post("/v1/sites/small/readings", json={"frames": []}, headers=token))
        submit("Revoke", "token.revoke", twice=True, reason="Lost")
        follow("Add a site")
        page.get_by_label("Its id").fill("second")
        submit("Add the site", "site.", text=SITE.replace("small", "second"), reason="New")
        expect(page.locator("#site-second")).to_contain_text("Unknown")
        follow("Administration", "Audit log")
        expect(page.locator("tr", has_text="Mined out")).to_contain_text("chief")

        follow("chief")
        page.locator("[name=language]").select_option("pl")
        submit("Save", "user.change")
        expect(page.locator("html")).to_have_attribute("lang", "pl")
        assert "CONNECTION LOST" not in page.locator("#lost").text_content()
        type_limits_in_polish(page, server)
        follow("chief")
        page.locator("[name=language]").select_option("")
        submit("Zapisz", "user.change")
        submit("Change it", "user.password", password=PASSWORD, new_password="another long passphrase")
        submit("Sign out", "session.end")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
