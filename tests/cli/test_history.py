import json
import os
from pathlib import Path

import pytest

from agent.views.exports import FORMATS
from tests.support.failure_cases import ANN, pay
from tests.support.postgres import PASSWORD, postgres, postgres_url  # noqa: F401
from tests.support.provider import calls


@pytest.fixture
def books(run, provider):
    provider.will(calls(pay()))
    assert run("ask", "Pay Ann in 北京, café", "-c", "books", "--approve", "all").exit_code == 0
    run("export", "books", "-o", "books.json")
    return Path("books.json")


def test_list_searches_and_says_when_there_is_more(run, books):
    run("ask", "Hello there", "-c", "greeting")
    assert [line.split()[0] for line in run("list").stdout.splitlines()] == [
        *("ID", "greeting", "books")
    ]
    assert json.loads(run("list", "--search", "北京", "--json").stdout)["id"] == "books"
    assert "Nothing matches" in run("list", "--search", "\udcff%").stderr
    assert "There are more" in run("list", "--limit", 1).stderr


def test_each_format_is_the_same_in_a_pipe_and_in_a_file_of_its_extension(run, books):
    for form, each in FORMATS.items():
        file = Path(f"out.{each.extension}")
        assert run("export", "books", "-o", file).exit_code == 0
        assert file.read_bytes() == run("export", "books", "--format", form).stdout_bytes
        assert b"pay" in file.read_bytes()


def test_mask(run, books):
    shown = run("export", "books", "--format", "csv", "--mask", "ann", "--mask", "10.0").stdout
    assert "Paid [redacted] to [redacted]." in shown


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["export", "nothing"], "sayso list"),
        (["export", "books", "--mask", "ann"], "hash chain"),
        (["export", "books", "-o", "no/such/folder.json"], "Cannot write"),
        (["export", "books", "-o", "."], "directory"),
        (["export", "books", "--format", "pdf"], "mermaid"),
        (["verify", "absent.json"], "Cannot read"),
        (["import", "absent.json"], "Cannot read"),
        (["copy-to", ""], "postgresql://"),
        (["copy-to", "sqlite:///x.db"], "postgresql://"),
    ],
    ids=str,
)
def test_mistakes_get_a_plain_message(run, books, arguments, words):
    result = run(*arguments)
    assert result.exit_code and words in result.stderr and result.stdout == ""


def test_a_special_file_is_not_replaced(run, books):
    os.mkfifo("pipe")
    assert "not an ordinary file" in run("export", "books", "-o", "pipe").stderr
    assert Path("pipe").is_fifo()


def test_verify_prints_the_head_and_needs_no_data_folder(run, books):
    head = json.loads(books.read_text())["conversations"][0]["head"]
    result = run("verify", books, "--head", head, SAYSO_HOME="elsewhere")
    assert result.exit_code == 0 and f"head {head}" in result.stdout
    assert not Path("elsewhere").exists()
    for other in (head[:-1], ""):
        assert run("verify", books, "--head", other).exit_code == 1


def test_verify_names_the_first_bad_event(run, books):
    books.write_text(books.read_text().replace('"amount": 10.0', '"amount": 1.0'))
    result = run("verify", books)
    assert result.exit_code == 1 and "event 5 ('call_prepared')" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_that_went_through_windows_comes_back_exactly(run, books, bank, encoding):
    original = books.read_text("utf-8")
    books.write_text(original, encoding, newline="\r\n")
    assert run("import", books, SAYSO_HOME="other").stdout == "books\n"
    assert run("export", "books", SAYSO_HOME="other").stdout == original
    assert bank.ran == [ANN]


def test_an_export_to_a_terminal_spells_out_control_characters(run, at_terminal):
    run("ask", "a\x9b2J\u202eb", "-c", "odd")
    screen = at_terminal("export", "odd")
    assert screen.exit_code() == 0 and "a⟨U+009B⟩2J⟨U+202E⟩b" in screen.text


def test_a_terminal_without_unicode_gets_escapes(books, at_terminal):
    screen = at_terminal("list", PYTHONIOENCODING="cp1252")
    assert screen.exit_code() == 0 and "Pay Ann in \\u5317" in screen.text


def test_copy_to_postgresql(run, books, postgres_url):  # noqa: F811
    assert "Copied 1 conversation" in run("copy-to", postgres_url).stdout
    assert run("export", "books", SAYSO_DATABASE_URL=postgres_url).stdout == books.read_text()
    again = run("copy-to", postgres_url)
    assert again.exit_code == 1 and "empty database" in again.stderr
    assert PASSWORD not in again.output
