import pytest


@pytest.fixture
def rules_path(tmp_path):
    return tmp_path / "rules.toml"


@pytest.fixture
def ruled(open_sayso, rules_path):
    """Opens Sayso with this text as its rules file."""

    def ruled(text, encoding="utf-8", **env):
        rules_path.write_text(text, encoding=encoding)
        return open_sayso(SAYSO_RULES=rules_path, **env)

    return ruled
