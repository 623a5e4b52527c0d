"""How long `sayso eval` takes for 1,000 cases against a model that answers at once.

python -m benchmarks.lab_speed
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.provider import Provider, call, calls

CASES, BUDGET_SECONDS = 1000, 15


def double(request):
    return calls(call("multiply", a=int(request["messages"][-1]["content"].split()[-1]), b=2))


def main():
    with Provider(double, keep=False) as provider, tempfile.TemporaryDirectory() as home:
        suite = Path(home, "suite.csv")
        rows = [f'Double {n},multiply,"{{""a"": {n}, ""b"": 2}}"\n' for n in range(CASES)]
        suite.write_text("".join(["prompt,tool,arguments\n", *rows]))
        command = [sys.executable, "-m", "agent.cli", "eval", str(suite), "--json"]
        begun = time.monotonic()
        printed = subprocess.check_output(
            command, env={**os.environ, **provider.env, "SAYSO_HOME": home}
        )
        seconds, passed = time.monotonic() - begun, json.loads(printed)["passed"]
    used = os.times()
    print(
        f"{passed:,} of {CASES:,} passed in {seconds:.1f} s, start-up included "
        f"({used.children_user + used.children_system:.1f} s of processor time)"
    )
    sys.exit(passed < CASES or seconds > BUDGET_SECONDS)


if __name__ == "__main__":
    main()
