"""What a refresh changes on a page that someone is using, and what it leaves alone."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from firedamp_reporting_api import console
from tests.support.chromium import chromium_page

pytestmark = pytest.mark.browser

ORIGIN = "http://127.0.0.1"  # the browser's requests are answered from files, so nothing listens here
STATIC = Path(console.__file__).with_name("static")
(IDIOMORPH,) = STATIC.glob("vendor/idiomorph-*/*.js")
REFRESH = """async (html) => {
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("main");
  (await import("/refresh.js")).refreshInPlace(document.querySelector("main"), fresh);
}"""


def page_with(revision, before=""):
    return f"""<main id="page">{before}
    <form action="/shelve">{before}
      <label>Reason<input name="reason"></label>
      <label>Limit<input name="limit" value="{revision}"></label>
      <label>Hours<input name="hours" value="{revision}"></label>
      <label>Sure<input type="checkbox" name="sure"></label>
      <select name="level">{"<option>advisory" if before else ""}<option>warning<option>alarm</select>
      <textarea name="text">{revision}</textarea><output></output><button>Shelve</button>
      <p>Help</p>
    </form>
    <details><summary>More</summary>Revision {revision}</details>
    <p>End</p>
    </main>"""


@pytest.fixture
def page():
    with chromium_page(ORIGIN) as page:
        page.route("**/*.js", lambda route: route.fulfill(path=STATIC / route.request.url.rpartition("/")[2]))
        page.route(f"{ORIGIN}/", lambda route: route.fulfill(body=page_with(1), content_type="text/html"))
        page.goto(ORIGIN)
        page.add_script_tag(path=IDIOMORPH)
        yield page


def test_a_refresh_keeps_what_the_user_did_and_updates_the_rest(page):
    page.get_by_label("Reason").fill("Drilling")
    page.get_by_label("Hours").fill("8")
    page.get_by_label("Sure").check()
    page.locator("select").select_option("alarm")
    page.locator("textarea").fill("A note")
    page.locator("output").evaluate("(output) => (output.textContent = 'A token')")
    page.locator("summary").click()

    for revision, before, focused in [(2, "<p>New</p>\n", "summary"), (3, "", "button"), (4, "<p>New</p>", "textarea")]:
        page.locator(focused).focus()
        page.evaluate(REFRESH, page_with(revision, before))
        expect(page.locator(focused)).to_be_focused()
        expect(page.get_by_text(f"Revision {revision}")).to_be_visible()
        assert page.get_by_text("New").count() == (2 if before else 0)
        assert page.evaluate("Object.fromEntries(new FormData(document.forms[0]))") == {
            "limit": str(revision),
            "reason": "Drilling",
            "hours": "8",
            "sure": "on",
            "level": "alarm",
            "text": "A note",
        }
        assert page.locator("output").text_content() == "A token"

    page.evaluate("document.forms[0].reset()")
    expect(page.get_by_label("Hours")).to_have_value("4")
