"""A private PostgreSQL cluster on loopback.

Import both fixtures where they are needed: `postgres` is the cluster, and `postgres_url` a fresh
empty database in it.
"""

import atexit
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from functools import cache
from pathlib import Path

import pytest

PASSWORD = "pg-pass-for-tests-only"


class Cluster:
    def __init__(self, programs):
        self._programs = programs
        # Outside pytest's folder, which only its owner may enter: PostgreSQL refuses to be root.
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="sayso-postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        options = "-D data -U sayso --pwfile password -A password -E UTF8 --no-locale --no-sync"
        self.run("initdb", *options.split())
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self.port}\nlisten_addresses = '127.0.0.1'\n"
                "unix_socket_directories = ''\nfsync = off\nmax_connections = 200\n"
            )
        self.running = False

    def start(self):
        if not self.running:
            self.run("pg_ctl", "-D", "data", "-l", "log", "-w", "start")
            self.running = True

    def stop(self):
        """As a crash does: no checkpoint, and no goodbye to the clients."""
        if self.running:
            self.run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")
            self.running = False

    def restart(self):
        self.stop()
        self.start()

    def new_database(self):
        """The URL of a new, empty database."""
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def run(self, program, *arguments):
        """Run one of PostgreSQL's programs in the cluster's folder."""
        done = subprocess.run(
            [self._programs / program, *arguments],
            cwd=self._folder,
            user=self._user,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{program}: {done.stdout}{done.stderr}"

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def _url(self, database):
        return f"postgresql://sayso:{PASSWORD}@127.0.0.1:{self.port}/{database}"


@cache
def _cluster():
    """One for the whole run, however many modules import the fixtures."""
    pytest.importorskip("psycopg", reason="The postgres extra is not installed.")
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        pytest.skip("PostgreSQL is not installed. On Debian: apt-get install postgresql")
    cluster = Cluster(found[-1].parent)
    atexit.register(cluster.remove)
    return cluster


@pytest.fixture
def postgres():
    cluster = _cluster()
    cluster.start()
    return cluster


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()
