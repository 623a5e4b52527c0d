import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.app import CHROMIUM_FLAGS, Served

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


@pytest.fixture
def new_page(browser):
    """Opens a page in a profile of its own. Takes Playwright's context options."""
    with ExitStack() as stack:

        def open_page(**options):
            context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}, **options})
            stack.callback(context.close)
            context.set_default_timeout(60_000)
            return context.new_page()

        yield open_page


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def serve(env, tmp_path):
    """Starts the app with further arguments and settings. The result has `.url` and `.log`."""
    with ExitStack() as stack:
        yield lambda *arguments, **more: stack.enter_context(
            Served({**env, **more}, tmp_path, arguments)
        )
