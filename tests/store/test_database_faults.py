"""A database that is full, locked, damaged, newer or not ours."""

import os
import resource
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from agent.config import Config
from agent.core.errors import SaysoError
from agent.service import Sayso
from agent.store import database
from agent.store.database import Database, StoreError
from tests.support import faults
from tests.support.databases import sqlite_only
from tests.support.failure_cases import ANN, pay
from tests.support.provider import call
from tests.support.waiting import cards_for, told, until


@pytest.fixture
def file(env):
    return Path(env["SAYSO_HOME"]) / "sayso.db"


def _open_with_others(home, url, barrier):
    barrier.wait(faults.PATIENCE)
    Database(home, url).close()


def test_four_processes_migrate_one_new_database_at_once(tmp_path, database_url):
    arguments = (tmp_path, database_url, faults.processes.Barrier(4))
    four = [faults.processes.Process(target=_open_with_others, args=arguments) for _ in range(4)]
    for process in four:
        process.start()
    for process in four:
        process.join(faults.PATIENCE)

    assert [process.exitcode for process in four] == [0] * 4


def test_a_newer_format_is_refused_untouched(tmp_path, database_url):
    with closing(Database(tmp_path, database_url)) as ours, ours.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '99'"))
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}

    for _ in range(2):
        with pytest.raises(StoreError, match=r"has format 99.*Upgrade Sayso"):
            Database(tmp_path, database_url)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"Not a database at all. " * 100,
        lambda data: data[:100] + b"\xff" * (len(data) - 100),
        lambda data: data[: len(data) // 2],
    ],
    ids=["foreign", "overwritten", "cut"],
)
def test_a_damaged_file_is_refused_untouched(tmp_path, damage):
    Database(tmp_path).close()
    file = tmp_path / "sayso.db"
    file.write_bytes(damaged := damage(file.read_bytes()))

    with pytest.raises(StoreError, match="is damaged, and was left untouched"):
        Database(tmp_path)
    assert file.read_bytes() == damaged


def test_another_programs_database_is_refused_untouched(tmp_path):
    file = tmp_path / "sayso.db"
    with closing(sqlite3.connect(file)) as other:
        other.execute("CREATE TABLE recipes (name)")
    before = file.read_bytes()

    with pytest.raises(StoreError, match="belongs to another program"):
        Database(tmp_path)
    assert file.read_bytes() == before


@sqlite_only
def test_a_locked_database_runs_nothing_and_loses_nothing(
    open_sayso, provider, bank, file, monkeypatch
):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    sayso = open_sayso(**bank.env)
    chat = sayso.chat()
    [card] = cards_for(chat, provider, pay())
    with closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="locked by another program"):
            chat.approve(card.call, card.digest)
        assert bank.ran == []
        other.execute("ROLLBACK")

        bank.hold()
        chat.approve(card.call, card.digest)
        other.execute("BEGIN IMMEDIATE")
        bank.release()
        assert "locked" in until(lambda: sayso.trouble)

    assert chat.wait(60).turn.answer
    assert (bank.ran, told(provider)) == ([ANN], ["Paid 10.0 to ann."])
    until(lambda: not sayso.trouble)


def _fill_the_disk(env, conversation, bank):
    """The kernel refuses to let any file grow, in a process that can afford that."""

    def allow(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Sayso.open(Config(env)) as sayso:
        chat = sayso.chat(conversation)
        card = chat.state().waiting_calls[0].card
        sayso.tools.specs()
        allow(1000)
        with pytest.raises(StoreError, match="Free some space"):
            chat.approve(card.call, card.digest)
        assert bank.ran == []

        allow(resource.RLIM_INFINITY)
        bank.hold()
        chat.approve(card.call, card.digest)
        allow(1000)
        bank.release()
        assert "Free some space" in until(lambda: sayso.trouble)
        allow(resource.RLIM_INFINITY)
        assert chat.wait(60).turn.answer


@sqlite_only
def test_a_full_disk_runs_nothing_and_loses_nothing(env, open_sayso, provider, bank):
    chat = open_sayso(**bank.env).chat()
    cards_for(chat, provider, pay())
    process = faults.processes.Process(target=_fill_the_disk, args=(env | bank.env, chat.id, bank))
    process.start()
    process.join(faults.PATIENCE)

    assert process.exitcode == 0
    assert (bank.ran, told(provider)) == ([ANN], ["Paid 10.0 to ann."])


@sqlite_only
def test_sqlites_own_word_for_a_full_disk_is_explained(sayso):
    chat = sayso.chat()
    engine = chat.caller.engine.database.engine
    sa.event.listen(engine, "checkout", lambda raw, *_: raw.execute("PRAGMA max_page_count=1"))

    with pytest.raises(StoreError, match="the disk is full"):
        chat.send("x" * 100_000)
    assert chat.rows() == []


@sqlite_only
def test_the_data_folder_is_private_whatever_the_umask(open_sayso, provider, file):
    previous = os.umask(0)
    try:
        sayso = open_sayso()
        sayso.rules.save("# none yet\n")
        chat = sayso.chat()
        [card] = cards_for(chat, provider, call("query_user_db", user="ann"))
        chat.approve(card.call, card.digest)
        chat.wait(60)
    finally:
        os.umask(previous)

    modes = {each.name: stat.S_IMODE(each.stat().st_mode) for each in file.parent.rglob("*")}
    assert {"sayso.db", "sayso.db-wal", "rules.toml", "sample.db"} <= modes.keys()
    assert {name: mode for name, mode in modes.items() if mode & 0o077} == {}
    assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700


@sqlite_only
@pytest.mark.parametrize("blocked", ["", "running", "migration.lock/x", "sayso.db/x"])
def test_a_data_folder_that_cannot_be_used_is_explained(open_sayso, file, blocked):
    obstacle = file.parent / blocked
    obstacle.parent.mkdir(parents=True, exist_ok=True)
    obstacle.touch()

    with pytest.raises(SaysoError, match=r"SAYSO_HOME|permissions"):
        open_sayso()
