"""Chromium, for tests of pages."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.requirements import unavailable

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--autoplay-policy=document-user-activation-required",  # as on a desktop
]
_PATIENCE_MS = 40_000


@contextmanager
def chromium_page(origin):
    """A page. The test fails if its scripts raise an error, it opens a dialog, or it asks for anything elsewhere."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        unavailable("Chromium is not on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield _new_page(browser, origin, faults)
    assert not faults


def second_browser(page, **device):
    """A page with cookies of its own, under the same checks as `page`."""
    return _new_page(page.context.browser, *page.checks, **device)


def _new_page(browser, origin, faults, **device):
    context = browser.new_context(**device)
    context.set_default_timeout(_PATIENCE_MS)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    context.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
    page = context.new_page()
    page.checks = origin, faults
    return page
