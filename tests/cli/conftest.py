import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from agent.cli import main
from tests.cli.screen import Screen

ROOT = Path(__file__).parents[2]
OURS = ("SAYSO_", "OPENAI_", "OTEL_")


@pytest.fixture
def shell_env(env, bank, tmp_path, monkeypatch):
    """A shell in an empty folder, with none of the developer's own settings."""
    monkeypatch.chdir(tmp_path)
    plain = {k: v for k, v in os.environ.items() if not (k.startswith(OURS) or "API_KEY" in k)}
    return plain | env | bank.env | {"PYTHONPATH": str(ROOT)}


@pytest.fixture
def run(shell_env):
    """Runs the command in this process, with no terminal. A traceback fails the test."""

    def invoke(*arguments, input=None, **more):
        settings = dict.fromkeys(os.environ) | shell_env | more
        return CliRunner().invoke(
            main, list(map(str, arguments)), input, settings, False, prog_name="sayso"
        )

    return invoke


@pytest.fixture
def at_terminal(shell_env):
    """Starts the command in a process of its own, on a pseudo-terminal."""
    pytest.importorskip("termios", reason="There are no pseudo-terminals here.")
    screens = []

    def start(*arguments, **more):
        command = [sys.executable, "-m", "agent.cli", *map(str, arguments)]
        screens.append(Screen(command, shell_env | more))
        return screens[-1]

    yield start
    for screen in screens:
        screen.close()
