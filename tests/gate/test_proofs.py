"""The scripts that hold the proof keep step with the code."""

import pytest

from benchmarks import long_run
from benchmarks.mutations import MUTATIONS, ROOT
from tests.support.faults import faults_in


def test_each_mutation_still_finds_its_line():
    for mutation in MUTATIONS.values():
        assert (ROOT / mutation.file).read_text().count(mutation.sound) == 1


@pytest.mark.parametrize("trial", [long_run.kills, long_run.races])
def test_the_long_run_in_short(trial):
    counts = long_run.run(trial, 3, seed=1, database_url="")

    assert counts["runs"] and not faults_in(counts)
