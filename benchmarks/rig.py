"""What the browser benchmarks share: the model, the apps' processes and the stopwatch."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

from agent.config import Config
from agent.service import Sayso
from benchmarks.job import answer_ending, grow, instant_reply, question
from tests.support.app import CHROMIUM_FLAGS, ROOT, free_port, wait_for_port
from tests.support.provider import Provider

HERE = Path(__file__).parent
CONVERSATION = "timed"


@dataclass(frozen=True)
class App:
    name: str
    command: list[str]
    box: str
    approve: str
    connected: str = "body"
    """Chainlit draws its box before it is connected, and ignores Enter until then."""


def sayso_app() -> App:
    command = [sys.executable, "-m", "agent.cli", "--no-browser", "--port", "{port}"]
    return App("Sayso", command, ".composer textarea", ".verdict > [data-do=approve]")


@dataclass(frozen=True)
class Running:
    app: App
    page: Page
    process: psutil.Process
    url: str
    start_seconds: float
    """From the start of the process to a painted message box."""

    def rest(self) -> None:
        """Wait until server and browser are idle, as they are while a person reads."""
        for _ in range(200):
            if self.cpu_share(0.25, everything=True) < 0.15:
                return

    def cpu_share(self, seconds: float, everything: bool = False) -> float:
        """Of one core. `everything` adds the browser to the server."""
        root = psutil.Process() if everything else self.process
        processes = {self.process, *root.children(recursive=True)}
        before = _cpu_seconds(processes)
        time.sleep(seconds)
        return (_cpu_seconds(processes) - before) / seconds

    def timed(self, act: Callable[[], object], **outcome: str) -> float:
        """Milliseconds from the input that `act` makes to the frame that shows the outcome."""
        self.rest()
        return self.timed_at_once(act, **outcome)

    def timed_at_once(self, act: Callable[[], object], **outcome: str) -> float:
        self.page.evaluate("outcome => { window.timing = stopwatch.until(outcome) }", outcome)
        act()
        return float(self.page.evaluate("timing")["sinceInput"])

    def write(self, text: str) -> None:
        self.page.locator(self.app.box).fill(text)
        self.page.locator(self.app.connected).wait_for(state="attached")

    def turn(self, number: int) -> tuple[float, float]:
        self.write(question(number))
        sent = self.timed(lambda: self.page.keyboard.press("Enter"), selector=self.app.approve)
        # The pointer gets there first, so that Playwright's own checks stay out of the timing.
        self.rest()  # a long page may still be scrolling
        self.page.locator(self.app.approve).hover()
        return sent, self.timed(self.click, text=answer_ending(number))

    def click(self) -> None:
        self.page.mouse.down()
        self.page.mouse.up()

    @property
    def megabytes(self) -> float:
        family = [self.process, *self.process.children(recursive=True)]
        return sum(each.memory_info().rss for each in family) / 1e6


def _cpu_seconds(processes: set[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


@dataclass(frozen=True)
class Rig:
    browser: Browser
    provider: Provider
    folder: Path

    def env(self, home: Path) -> dict[str, str]:
        return {**os.environ, **self.provider.env, "PYTHONPATH": str(ROOT), "SAYSO_HOME": str(home)}

    def home_with(self, turns: int) -> Path:
        """A data folder whose conversation has really been through so many gated turns."""
        seeded = self.folder / f"seed-{turns}"
        if not seeded.exists():
            with Sayso.open(Config(self.env(seeded))) as sayso:
                grow(sayso.chat(CONVERSATION), turns)
        return shutil.copytree(seeded, tempfile.mkdtemp(dir=self.folder), dirs_exist_ok=True)

    def new_page(self, app: App) -> Page:
        page = self.browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(180_000)
        page.add_init_script(
            (HERE / "stopwatch.js").read_text()
            + f"window.usable = stopwatch.until({json.dumps({'selector': app.box})});"
        )
        return page

    @contextmanager
    def running(self, app: App, earlier: int = 0) -> Iterator[Running]:
        port, home = free_port(), self.home_with(earlier if app.name == "Sayso" else 0)
        env = self.env(home) | {
            "EARLIER_TURNS": str(earlier),
            "GRADIO_SERVER_PORT": str(port),
            "GRADIO_ANALYTICS_ENABLED": "False",
            "HF_HUB_OFFLINE": "1",
        }
        page = self.new_page(app)
        url, begun = f"http://127.0.0.1:{port}", time.time()
        command = [part.format(port=port) for part in app.command]
        with subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.DEVNULL) as process:
            try:
                assert wait_for_port(port, process), f"{app.name} did not start"
                page.goto(f"{url}/?c={CONVERSATION}", wait_until="commit")
                seconds = page.evaluate("usable")["clock"] / 1000 - begun
                if earlier:
                    page.get_by_text(answer_ending(earlier - 1)).first.wait_for(state="attached")
                yield Running(app, page, psutil.Process(process.pid), url, seconds)
            finally:
                page.context.close()
                process.kill()


@contextmanager
def rig() -> Iterator[Rig]:
    sys.setswitchinterval(0.0005)  # the model runs in this process, and should not wait on it
    with (
        tempfile.TemporaryDirectory() as folder,
        Provider(instant_reply, keep=False) as provider,
        sync_playwright() as playwright,
    ):
        program = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield Rig(browser, provider, Path(folder))


def report(name: str, value: float) -> None:
    print(f"{name:<64}{value:>10.{0 if value >= 20 else 2}f}", flush=True)
