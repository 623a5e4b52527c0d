"""Does the Lab score the leaderboard's ground truth as right, and its corruptions as wrong?

    python -m benchmarks.bfcl_replay FOLDER_WITH_BFCL_V4_FILES

A loopback model replays each answer. Exits 1 if a corrupted one passes.
"""

import json
import sys
import tempfile
from pathlib import Path

from agent.config import Config
from agent.files import read_text
from agent.lab.bfcl import legal_name
from agent.lab.suite_files import read_suite
from agent.service import Sayso
from tests.support.provider import Provider, Reply, call


def truth_of(answer):
    """Read from the answers file itself, so that a fault in the Lab's reader cannot hide."""
    return [
        (legal_name(name), first_acceptable(arguments))
        for each in answer
        for name, arguments in each.items()
    ]


def first_acceptable(value):
    if isinstance(value, list):
        return [first_acceptable(child) for child in value]
    if not isinstance(value, dict):
        return value
    given = {key: [o for o in options if o not in ("", None)] for key, options in value.items()}
    return {key: first_acceptable(options[0]) for key, options in given.items() if options}


def changed(value):
    """Another value of the same type, so that it is the score and not the schema that fails it."""
    if isinstance(value, dict) and value:
        key = min(value, key=lambda key: isinstance(value[key], bool))  # both may be acceptable
        return value | {key: changed(value[key])}
    if isinstance(value, list) and value:
        return [changed(value[0]), *value[1:]]
    if isinstance(value, bool):
        return not value
    return value * 3 + 7919 if isinstance(value, int | float) else f"not {value}"


REPLAYS = {
    "ground truth": lambda calls: calls,
    "in reverse order": lambda calls: calls[::-1],
    "wrong name": lambda calls: [("other_" + calls[0][0][:50], calls[0][1]), *calls[1:]],
    "wrong value": lambda calls: [(calls[0][0], changed(calls[0][1])), *calls[1:]],
    "missing call": lambda calls: calls[1:],
    "extra call": lambda calls: [*calls, calls[0] if calls else ("unasked", {})],
}
RIGHT = ("ground truth", "in reverse order")


def replay(sayso, provider, path):
    answers_file = path.parent / "possible_answer" / path.name
    answers = read_text(answers_file) if answers_file.exists() else None
    suite = read_suite(read_text(path), path.name, answers)
    rows = map(json.loads, (answers or "").splitlines())
    truth = {row["id"]: truth_of(row["ground_truth"]) for row in rows}
    print(f"{path.name}: {len(suite.cases)} cases", *suite.problems, sep="\n  ")
    plan, slipped = sayso.lab.plan(path.name, [sayso.lab.variant("")], suite.cases), 0
    for name, spoil in REPLAYS.items():
        if not truth and name not in ("ground truth", "extra call"):
            continue
        for case in plan.cases:
            calls = enumerate(spoil(truth.get(case.id, [])))
            proposed = [call(tool, json.dumps(given), id=f"c{n}") for n, (tool, given) in calls]
            provider.will(Reply("" if proposed else "No tool fits.", proposed))
        run = sayso.lab.start(plan, concurrency=1)
        run.wait()
        print(f"  {name}: {sum(each.passed for each in run.so_far)} pass")
        for each in run.so_far:
            if each.error or each.passed != (name in RIGHT):
                slipped += each.passed
                print(f"    {plan.cases[each.case].id}: {each.error or each.fault or 'PASSED'}")
    return slipped


def main():
    with Provider() as provider, tempfile.TemporaryDirectory() as home:
        files = sorted(Path(sys.argv[1]).glob("BFCL_*.json"))
        with Sayso.open(Config({**provider.env, "SAYSO_HOME": home})) as sayso:
            sys.exit(bool(sum(replay(sayso, provider, path) for path in files)))


if __name__ == "__main__":
    main()
