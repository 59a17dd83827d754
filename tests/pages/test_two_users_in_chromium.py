"""Two people at two consoles, one of them on a phone. Neither loses or undoes what the other did."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages.test_console_in_chromium import METER, SITE, feed, sign_in
from tests.support.chromium import chromium_page, second_browser
from tests.support.console import console_server
from tests.support.people import add_user, audited

pytestmark = pytest.mark.browser

PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}


def press(page, button):
    page.get_by_role("button", name=button, exact=True).last.click()


def follow(page, *links):
    for link in links:
        page.locator("#page").blur()
        page.get_by_role("link", name=link, exact=True).last.click()
        expect(page.locator("#page")).to_be_focused()


def test_two_users_at_once(tmp_path):
    site = SITE.replace("silent_after_s: 6", "detection: {off_delay_s: 0}").replace("m/s,", "m/s, low_warning: 1,")
    with console_server(tmp_path, [site]) as server, chromium_page(server.url) as ann, feed(server) as values:
        bob = second_browser(ann, **PHONE)
        for name, page in {"ann": ann, "bob": bob}.items():
            add_user(server.client, name, "administrator", "*")
            page.goto(f"{server.url}/sites/small/meters")
            sign_in(page, name)
            page.get_by_role("link", name=METER, exact=True).click()
        change_limits(ann, bob)
        answer_an_alarm(ann, bob, values)
        tap_twice(bob, server, values)
        make_mistakes(ann)
        sign_in_over(ann)


def change_limits(ann, bob):
    toast, limits = ann.locator("#toast"), ann.locator("#limits")
    limits.get_by_label("Alarm", exact=True).fill("1.4")
    limits.get_by_label("Reason").fill("By order")
    bob.get_by_label("Warning", exact=True).fill("0.8")
    bob.locator("#limits").get_by_label("Reason").fill("Blower")
    press(bob, "Change the limits")
    expect(bob.locator("main")).to_contain_text("Limits: warning 0.8, alarm 1.5")
    press(ann, "Change the limits")
    expect(toast).to_contain_text(re.compile(r"Not done.*bob, .*warning limit from 1 to 0\.8", re.DOTALL))
    press(ann, "Change the limits")
    expect(ann.locator("main")).to_contain_text("Limits: warning 0.8, alarm 1.4")

    limits.get_by_label("Reason").fill("A slip")
    for slip in ("15", "150"):  # the second press does not confirm what was changed after the question
        limits.get_by_label("Alarm", exact=True).fill(slip)
        press(ann, "Change the limits")
        expect(toast).to_contain_text(f"alarm limit at {slip}.0 %CH4. Methane can explode")


def answer_an_alarm(ann, bob, values):
    values[METER] = 1.8
    for page in (ann, bob):
        page.locator("#pulse").get_by_role("link", name="alarm limit").click()
    card, comment = ann.locator(".alarm"), ann.get_by_label("What was done")
    comment.fill("Shearer stopped")
    ann.locator("#shelve").get_by_label("Reason").fill("Drilling")
    values[METER] = 3.4
    expect(card).to_contain_text("3.4 %CH4 now")
    values[METER] = 2.0
    expect(card).to_contain_text(re.compile(r"2\.0 %CH4 now.*peak 3\.4 %CH4"))

    card.get_by_role("button", name="Acknowledge").press("Enter")
    expect(card).to_contain_text("Acknowledged, still active")
    expect(card).to_be_focused()
    bob.locator("#shelve").get_by_label("Reason").fill("Cable being mended")
    press(bob, "Shelve")
    expect(ann.locator("#unsent")).to_contain_text("Drilling")
    press(ann, "Discard it")
    expect(ann.locator("#unsent")).to_be_hidden()
    values[METER] = 1.0
    expect(card).to_contain_text(re.compile("its warning limit.*bob: Cable being mended", re.DOTALL))

    follow(ann, "Trends")
    ann.go_back()
    expect(comment).to_have_value("Shearer stopped")
    ann.reload()
    expect(comment).to_have_value("Shearer stopped")
    expect(ann.locator("#unsent")).to_contain_text("It has not been sent")
    press(ann, "Save the comment")
    expect(bob.locator("#history tr", has_text="Shearer stopped")).to_contain_text("ann")
    expect(comment).to_have_value("")
    expect(ann.locator("#unsent")).to_be_hidden()


def tap_twice(bob, server, values):
    press(bob, "Take it off the shelf")
    follow(bob, "Now")
    values["AIR"] = 0.5
    banner = bob.locator("#pulse")
    expect(banner).to_contain_text("1 more")
    assert bob.evaluate("document.documentElement.scrollWidth") == 390
    assert banner.locator("p").evaluate("(words) => words.scrollWidth <= words.clientWidth")
    assert bob.locator("#standing .reasons").bounding_box()["width"] > 300
    before, box = len(audited(server.client, "alarm.ack")), banner.get_by_role("button").bounding_box()
    bob.touchscreen.tap(box["x"] + 20, box["y"] + 10)
    # In one step, so that a slow machine cannot stretch the time between the taps.
    assert not bob.wait_for_function("""() => {
      const button = document.querySelector("#pulse button"), box = button.getBoundingClientRect();
      return !/more/.test(pulse.innerText) && [document.elementFromPoint(box.x + 20, box.y + 10) === button];
    }""").json_value()[0]
    assert len(audited(server.client, "alarm.ack")) == before + 1


def make_mistakes(ann):
    toast = ann.locator("#toast")
    follow(ann, "Trends")
    ann.get_by_label("From", exact=True).fill("2999-01-01T00:00")
    press(ann, "Show")
    expect(toast).to_contain_text("must end after it starts")
    expect(ann.get_by_label("From", exact=True)).to_have_value("2999-01-01T00:00")
    follow(ann, "Administration", "Tokens")
    ann.get_by_label("Name").fill("gateway")
    press(ann, "Issue the token")
    expect(toast).to_have_text("Not done. Sites: choose at least 1. It may: choose at least 1.")
    ann.route("**/v1/tokens*", lambda route: route.abort(), times=1)
    press(ann, "Issue the token")
    expect(toast).to_contain_text("Firedamp answers again")


def sign_in_over(ann):
    tab = ann.context.new_page()
    tab.goto(ann.url.replace("/admin/tokens", "/sign-in"))
    sign_in(tab, "bob")
    expect(ann.locator("#toast")).to_contain_text("This tab now acts as bob")
    expect(ann.locator("#bar")).to_contain_text("bob")
    expect(ann.get_by_label("Name")).to_have_value("")
