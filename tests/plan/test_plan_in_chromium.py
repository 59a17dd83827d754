"""An engineer draws the plan, and a dispatcher watches it."""

import re
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect

from tests.support.chromium import chromium_page, second_browser
from tests.support.live import eventually, free_port
from tests.support.people import PASSWORD, add_user, ok, send
from tests.support.plans import PLAN, drawing, encoded, place, places

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("quick_uploads")]


@contextmanager
def listening(mine):
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(mine.app, port=port, lifespan="off", log_config=None))
    serving = mine.portal.start_task_soon(server.serve)
    try:
        eventually(lambda: server.started)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = server.force_exit = True
        serving.result()


def on_picture(page, x, y):
    box = page.locator(".plan-sheet").bounding_box()
    return {"x": x * box["width"], "y": y * box["height"]}


def point(page, x, y):
    page.locator(".plan-sheet").click(position=on_picture(page, x, y))


def near(x, y):
    return pytest.approx((x, y), abs=0.01)


def save(page, mine):
    version = ok(mine.get(PLAN))["version"]
    page.get_by_role("button", name="Save the plan").click()
    expect(page.get_by_role("heading", name=f"Plan, version {version + 1}")).to_be_visible()
    return ok(mine.get(PLAN))


def draw_at_a_desk(page, mine):
    page.get_by_label("Picture").set_input_files(
        {"name": "p.png", "mimeType": "image/png", "buffer": encoded(drawing())}
    )
    page.get_by_role("button", name="Upload").click()
    page.locator("[data-place=RETURN]").click()
    point(page, 0.8, 0.3)
    point(page, 0.1, 0.9)  # nothing is chosen any more
    page.locator("[data-place=FACE]").press("Enter")
    for key in ("Shift+ArrowLeft", "Shift+ArrowLeft", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#plan-hint")).to_have_text("FACE: 40% from the left, 52% from the top.")
    page.locator("[data-place=CUTTER]").press("Enter")
    page.keyboard.press("Delete")
    page.get_by_role("button", name="Add return air").click()
    point(page, 0.7, 0.8)
    point(page, 0.3, 0.8)
    page.get_by_label("Label of RETURN").drag_to(
        page.locator(".plan-sheet"), target_position=on_picture(page, 0.6, 0.2)
    )

    # What is not saved outlives a reload, and a colleague's change joins it.
    page.reload()
    ok(place(mine, BARO=(0.1, 0.1)))
    page.get_by_role("button", name="Save the plan").click()
    expect(page.locator("#toast")).to_contain_text("Changed places on the plan")
    expect(page.get_by_label("Label of BARO")).to_be_visible()
    plan = save(page, mine)
    assert places(plan) == {"RETURN": near(0.8, 0.3), "FACE": near(0.4, 0.52), "BARO": (0.1, 0.1)}
    assert tuple(plan["sensors"]["RETURN"]["label"].values()) == near(0.6, 0.2)
    ((start, end, air),) = (arrow.values() for arrow in plan["arrows"])
    assert (tuple(start.values()), tuple(end.values()), air) == (near(0.7, 0.8), near(0.3, 0.8), "return")


def draw_on_a_phone(phone, mine):
    phone.locator("[data-place=CUTTER]").tap()
    phone.locator(".plan-sheet").tap(position=on_picture(phone, 0.9, 0.6))
    assert places(save(phone, mine))["CUTTER"] == near(0.9, 0.6)
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


def watch(page, mine):
    card, elsewhere = page.locator("[data-card=RETURN]"), page.locator(".plan-others [data-card=AIR]")
    send(mine)
    page.get_by_role("link", name="Now").click()
    expect(card).to_contain_text("0.4")
    expect(elsewhere).to_be_hidden()
    page.get_by_label("4×").check()
    scrolled = page.locator(".plan-window").evaluate("(it) => (it.scrollLeft = 300, it.scrollLeft)")
    send(mine, RETURN=1.6, AIR=-255)
    expect(card).to_contain_text(re.compile(r"1\.6.*Alarm", re.DOTALL))
    expect(elsewhere).to_be_visible()
    expect(elsewhere).to_contain_text("Faulty")
    assert page.locator(".plan-window").evaluate("(it) => it.scrollLeft") == scrolled == 300

    (event,) = eventually(lambda: ok(mine.get("/v1/sites/small/events"))["items"])
    page.goto(f"{page.url}/events/{event['event_id']}")
    expect(card).to_contain_text(re.compile(r"1\.6.*Alarm", re.DOTALL))
    page.get_by_label("Time of the replay").press("Home")
    expect(card).to_contain_text("No signal")
    expect(card).to_have_class(re.compile("unknown"))
    shown = page.locator("#replay-moment").text_content()
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#replay-moment")).not_to_have_text(shown)


def test_a_plan_is_drawn_watched_and_replayed(mine):
    add_user(mine, "ewa", "engineer")
    with listening(mine) as url, chromium_page(url) as page:
        assert page.request.post(f"{url}/v1/session", data={"name": "ewa", "password": PASSWORD}).ok
        page.set_viewport_size({"width": 1400, "height": 1000})
        page.goto(f"{url}/sites/small/plan")
        draw_at_a_desk(page, mine)
        device = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
        phone = second_browser(page, storage_state=page.context.storage_state(), **device)
        phone.goto(page.url)
        draw_on_a_phone(phone, mine)
        phone.close()
        watch(page, mine)
