import shutil
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from agent.config import Config
from agent.service import Sayso
from tests.support.app import CHROMIUM_FLAGS, Served
from tests.support.bank import Bank
from tests.support.provider import Provider
from tests.support.screen import Screen
from tests.support.services import Services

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


@pytest.fixture(scope="module")
def running_app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    with Provider() as provider, Services() as services:
        bank = Bank(folder / "bank")
        env = {**provider.env, **services.env, **bank.env, "SAYSO_HOME": str(folder / "home")}
        with Served(env, folder) as served, Sayso.open(Config(env)) as sayso:
            yield SimpleNamespace(url=served.url, provider=provider, bank=bank, sayso=sayso)
        assert "Traceback" not in served.log


@pytest.fixture
def app(running_app):
    """One server for a whole file. `.sayso` reads the same log from this process."""
    running_app.provider.queue.clear()
    (running_app.bank.folder / "effects.jsonl").unlink(missing_ok=True)
    yield running_app
    running_app.bank.release()
    assert running_app.provider.refused == []


@pytest.fixture
def screen(page, app):
    screen = Screen(page, app.url)
    yield screen
    assert screen.faults == []
