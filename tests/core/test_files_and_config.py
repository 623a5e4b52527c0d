import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.config import Config
from agent.core.errors import SaysoError
from agent.files import decode, read_text, write_private


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"])))
def test_utf8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode(), "file") == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["name = Zoë’s café\r\n", "A=é\r\n", "AB=é\r\n"])
def test_a_file_saved_on_windows_is_read(text, encoding):
    assert decode(text.encode(encoding), "file") == text.replace("\r", "")


def test_what_cannot_be_read_is_explained(tmp_path):
    (tmp_path / "picture").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(300_000_000)

    for name, words in {
        "picture": "not a text",
        "huge": "200 MB",
        "no": "Check",
        "": "Check",
    }.items():
        with pytest.raises(SaysoError, match=words):
            read_text(tmp_path / name)


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    write_private(tmp_path / "rules", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SaysoError, match="No space left"):
        write_private(tmp_path / "rules", "new")

    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"rules": "old"}
    assert (tmp_path / "rules").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_private(pipe, "text")
        assert reader.read() == "text"


@pytest.fixture
def dotenv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {"SAYSO_MODEL": "from-the-shell"})
    return tmp_path / ".env"


def test_the_environment_wins_over_the_env_file(dotenv):
    dotenv.write_text("SAYSO_MODEL=from-the-file\r\nexport OPENAI_API_KEY='k'\r\n", "utf-16")
    config = Config.from_environment()

    assert (config.get("SAYSO_MODEL"), config.get("OPENAI_API_KEY")) == ("from-the-shell", "k")


def test_a_mistake_in_the_env_file_is_placed_without_quoting_it(dotenv):
    dotenv.write_text("A=1\nOPENAI_API_KEY secret value\n")

    with pytest.raises(SaysoError, match=r"^\.env, line 2: write it as NAME=value\.$"):
        Config.from_environment()


def test_a_value_that_the_locale_cannot_hold_is_explained(dotenv, monkeypatch):
    class Ascii(dict):
        def __setitem__(self, name, value):
            value.encode("ascii")

    dotenv.write_text("NAME=Zoë\n", "utf-8")
    monkeypatch.setattr(os, "environ", Ascii())
    with pytest.raises(SaysoError, match="Set LC_ALL"):
        Config.from_environment()


@pytest.mark.parametrize("value", ["soon", "0", "-1", "nan", "inf"])
def test_a_timeout_must_be_a_positive_number(value):
    with pytest.raises(SaysoError, match="WAIT must be a number above zero, such as 60"):
        Config({"WAIT": value}).number("WAIT", 60)
