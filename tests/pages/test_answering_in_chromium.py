"""What a dispatcher and an engineer can silence from a real console, and what they cannot."""

import pytest
from playwright.sync_api import expect

from tests.pages.test_console_in_chromium import COUNT_NOTES, METER, SITE, expect_horn, feed, sign_in
from tests.support.chromium import chromium_page
from tests.support.console import console_server
from tests.support.people import add_user

pytestmark = pytest.mark.browser


@pytest.fixture
def console(tmp_path):
    """The page of a site, and the readings that it is being sent."""
    site = SITE.replace("silent_after_s: 6", "detection: {off_delay_s: 0}")
    with console_server(tmp_path, sites=[site]) as server, chromium_page(server.url) as page, feed(server) as values:
        add_user(server.client, "engineer", "engineer")
        page.context.add_init_script(COUNT_NOTES)
        page.goto(f"{server.url}/sites/small")
        sign_in(page, "engineer")
        yield page, values


def test_nothing_that_was_meant_for_an_earlier_sounding_silences_a_later_one(console):
    page, values = console
    alarm, shelve, toast = page.locator(".alarm"), page.locator("#shelve"), page.locator("#toast")
    values[METER] = 1.1
    alarm.get_by_role("link").click()
    shelve.get_by_label("Reason").fill("Drilling")
    values[METER] = 1.6
    expect(alarm).to_contain_text("its alarm limit")
    page.keyboard.press("Enter")
    expect(toast).to_contain_text("The alarm has sounded again")
    expect(alarm).to_contain_text("Not acknowledged")
    shelve.get_by_label("Reason").press("Enter")
    expect(alarm).to_contain_text("Shelved until")

    page.get_by_role("button", name="Take it off the shelf").click()
    expect(alarm).to_contain_text("Not acknowledged")
    expect_horn(page)

    page.locator("#silence").click()
    expect(page.locator("#silence")).to_have_text("Silenced")
    alarm.get_by_role("button", name="Acknowledge").click()
    expect(alarm).to_contain_text("Acknowledged, still active")
    values[METER] = 1.1
    expect(alarm).to_contain_text("its warning limit")
    values[METER] = 1.6
    expect(page.locator("#pulse")).to_have_attribute("data-level", "alarm")
    # Well within the minute of silence.
    expect(page.locator("#silence")).to_have_text("Silence for 1 min", timeout=10_000)
    expect_horn(page)


def test_a_calibration_is_ended_and_a_meter_is_taken_out_for_some_hours(console):
    page, values = console
    page.get_by_role("link", name="Meters").click()
    page.get_by_role("link", name=METER, exact=True).click()
    page.get_by_label("Test gas").fill("4.5")
    page.get_by_role("button", name="Declare").click()
    expect(page.locator("#toast")).to_contain_text("at most 3 for")
    page.get_by_label("Test gas").fill("2.5")
    page.get_by_role("button", name="Declare").click()
    page.get_by_label("Was the meter calibrated?").select_option(label="No, cancel it")
    page.get_by_role("button", name="End it now").click()
    expect(page.locator("#history")).to_contain_text("cancelled by engineer")
    expect(page.get_by_text("Next calibration")).to_contain_text("none on record")

    page.get_by_label("Test gas").fill("2.5")
    page.get_by_role("button", name="Declare").click()
    page.get_by_label("Was the meter calibrated?").select_option(label="Yes, it is done")
    page.get_by_role("button", name="End it now").click()
    expect(page.get_by_text("Next calibration")).to_contain_text("The last was not done")
    page.get_by_label("Span as left").fill("2.4")
    page.get_by_role("button", name="Record the result").click()
    expect(page.locator("#calibration-result")).to_contain_text("Passed.")
    expect(page.get_by_text("Next calibration")).not_to_contain_text("none on record")

    form = page.locator("#take-out-of-service")
    expect(form.get_by_label("Hours")).to_have_value("24")
    form.get_by_label("Hours").fill("2")
    form.get_by_label("Reason").fill("Cable")
    form.get_by_role("button").press("Enter")
    expect(page.locator("#toast")).to_contain_text("will sound no alarm, even for gas")
    form.get_by_role("button").press("Enter")
    expect(page.locator("#meters")).to_contain_text("Out of service until")
    values[METER] = 4.5
    page.get_by_role("link", name="Now", exact=True).click()
    expect(page.locator(".alarm", has_text="still active, and silent")).to_be_visible()
