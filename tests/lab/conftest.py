import pytest


@pytest.fixture
def lab(sayso):
    return sayso.lab


@pytest.fixture
def measure(lab):
    """Runs cases to their end, one at a time, so that queued replies arrive in order."""

    def run_cases(cases, *variants, samples=1):
        run = lab.start(lab.plan("test", variants or [lab.variant("")], cases, samples), 1)
        run.wait()
        return run

    return run_cases
