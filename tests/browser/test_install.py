"""The ways to start Sayso that the README gives, from outside the checkout."""

import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.app import ROOT, Served
from tests.support.provider import call, calls
from tests.support.screen import Screen


def gated_turn(page, served, provider):
    provider.will(calls(call("multiply", a=3, b=1000)))
    screen = Screen(page, served.url).open()
    screen.say("Multiply")
    screen.decide("Approve")
    screen.sees("Result: 3000")
    return screen


def test_the_wheel_is_one_package_that_runs_anywhere(page, env, provider, tmp_path):
    if not shutil.which("uv"):
        pytest.skip("uv is not on PATH.")
    subprocess.run(["uv", "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert {path.name.split("-")[0] for path in (tmp_path / "site").iterdir()} == {"agent", "sayso"}
    with Served({**env, "PYTHONPATH": tmp_path / "site"}, tmp_path) as served:
        screen = gated_turn(page, served, provider)
        # The theme stands in the same file as the safe defaults.
        font = page.locator("html").evaluate("html => getComputedStyle(html).fontSize")
        assert font == "15px"
        screen.open().button("The basic loop").wait_for()


def test_streamlit_run_works_too(page, env, provider, tmp_path):
    served = Served(env, tmp_path)
    options = ["--server.headless", "true", "--server.port", str(served.port)]
    served.command = [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", *options]
    with served:
        gated_turn(page, served, provider)
    assert served.url in served.log
