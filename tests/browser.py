"""Fixtures for tests in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSER_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium or Chrome on the PATH")
    expect.set_options(timeout=30_000)  # a busy machine is slow, not wrong
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=BROWSER_FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test if it logs an error or asks for anything from elsewhere."""
    problems, pages = [], []

    def open_page(url, **options):
        def check(request):
            if not request.url.startswith((url, "data:")):
                problems.append(request.url)

        page = browser.new_page(**{"viewport": {"width": 1000, "height": 700}} | options)
        page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
        page.on("pageerror", problems.append)
        page.on("request", check)
        page.goto(url)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []
