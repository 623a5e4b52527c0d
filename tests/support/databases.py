"""Running a test on SQLite and on PostgreSQL."""

import pytest


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """Empty for SQLite."""
    return request.getfixturevalue("postgres_url") if request.param == "postgresql" else ""


sqlite_only = pytest.mark.parametrize("database_url", [""], ids=["sqlite"])


@pytest.fixture
def env(env, database_url):
    return {**env, "SAYSO_DATABASE_URL": database_url}
