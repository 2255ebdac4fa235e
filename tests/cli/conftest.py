"""A real Chromium. Any console error, dialog or request to another host fails a test."""

import shutil
from urllib.parse import urlsplit

import pytest

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def page(browser, view):
    """It asks for `view`, so that it is closed before the server is."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(15_000)
    page.on("console", lambda message: faults.extend([message.text] * (message.type in ("error", "warning"))))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on(
        "request", lambda asked: faults.extend([asked.url] * (urlsplit(asked.url).hostname not in (None, "127.0.0.1")))
    )
    yield page
    page.close()
    assert faults == []
