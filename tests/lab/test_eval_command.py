import json
import os
import signal
import subprocess
import sys
import threading

import pytest
from click.testing import CliRunner
from junitparser import JUnitXml

from agent.cli import main
from tests.support.provider import Reply, call, calls, error

RIGHT = calls(call("multiply", a=4, b=2))


@pytest.fixture
def suite(tmp_path):
    path = tmp_path / "suite.csv"
    path.write_text("prompt,tool\n" + "".join(f"Double {n},multiply\n" for n in range(4)))
    return path


@pytest.fixture
def run(env, suite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["eval", str(suite), "--concurrency", "1"]
    return lambda *more: CliRunner().invoke(main, [*command, *more], env=env)


def test_the_summary_and_the_junit_report_agree(run, suite, provider, tmp_path):
    suite.write_text(suite.read_text() + "a,b,c\nBeyond the limit,none\n")
    provider.will(RIGHT, RIGHT, calls(call("get\x1b<time")), error(400, "Bad\0day"))
    done = run("--json", "--junit", "report.xml", "--limit", "4")
    summary = json.loads(done.stdout)
    assert done.exit_code == 0
    assert [summary[key] for key in ("total", "passed", "failed", "errors")] == [4, 2, 1, 1]
    assert summary["accuracy"] == pytest.approx(2 / 3)
    assert "suite.csv, line 6" in done.stderr
    report = JUnitXml.fromfile(str(tmp_path / "report.xml"))
    assert (report.tests, report.failures, report.errors) == (4, 1, 1)


@pytest.mark.parametrize(
    ("last", "least", "code"),
    [
        (Reply("No."), "0.75", 0),
        (Reply("No."), "0.76", 1),
        (error(400, "x"), "0.75", 0),
        (error(400, "x"), "0.9", 3),
    ],
)
def test_the_exit_code_tells_a_bad_model_from_a_bad_provider(run, provider, last, least, code):
    provider.will(RIGHT, RIGHT, RIGHT, last)
    done = run("--min-accuracy", least)
    assert done.exit_code == code
    assert "line 5" in done.stdout and "Right: 3 of" in done.stdout


def test_a_run_with_no_answer_is_no_success(run, provider):
    provider.default = lambda request: error(401, "No")
    done = run()
    assert done.exit_code == 3 and "refused the API key" in done.stdout


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--answers", "absent.json"], "Cannot read absent.json"),
        (["--tools", "divide"], "no tool called divide"),
        (["--junit", "absent/report.xml"], "no folder absent"),
        (["--min-accuracy", "90"], "not in the range"),
    ],
)
def test_bad_options_cost_no_request(run, provider, options, said):
    done = run(*options)
    assert done.exit_code and said in done.stderr and provider.requests == []


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl+C to one process")
def test_an_interrupted_run_resumes_and_a_finished_one_starts_again(run, env, suite, provider):
    reached, release = threading.Event(), threading.Event()

    def stall(request):
        reached.set()
        release.wait(120)
        return RIGHT

    provider.will(RIGHT, RIGHT)
    provider.default = stall
    command = [sys.executable, "-m", "agent.cli", "eval", str(suite), "--concurrency", "1"]
    with subprocess.Popen(
        command,
        env={**os.environ, **env},
        stderr=subprocess.PIPE,
        # A shell starts its background jobs deaf to Ctrl+C, and children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as first:
        assert reached.wait(120)
        first.send_signal(signal.SIGINT)
        assert b"Interrupted" in first.communicate(timeout=60)[1] and first.returncode == 130
    release.set()

    done = run("--json")
    assert "Resuming after 2 of 4" in done.stderr and json.loads(done.stdout)["passed"] == 4
    assert len(provider.requests) == 5
    run()
    assert len(provider.requests) == 9
