"""A PostgreSQL server on the loopback address."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import psycopg

from lab.host import LOOPBACK, free_port, server_program, wait_until
from lab.server import Server

type Connection = psycopg.Connection[tuple[Any, ...]]

LOGICAL = ["wal_level=logical"]


def connect(url: str) -> Connection:
    return psycopg.connect(url, autocommit=True, prepare_threshold=None)


def large_text(megabytes: int) -> str:
    """An SQL expression for so many hexadecimal digits."""
    return f"(SELECT repeat(string_agg(md5(n::text), ''), 50) FROM generate_series(1, {megabytes * 625}) n)"


class PostgresEndpoint(Server):
    """A process that speaks PostgreSQL's protocol on `port`. Its log is in `folder`, which goes with it."""

    folder: Path
    port: int

    @abstractmethod
    def launch(self, log: IO[str]) -> subprocess.Popen[bytes]: ...

    def start(self) -> None:
        with (self.folder / "log").open("a") as log:
            self.process = self.launch(log)
        wait_until(self._answers, f"the server in {self.folder}")

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            log = (self.folder / "log").read_text()
            raise RuntimeError(f"the server in {self.folder} ended:\n{log[-2000:]}")
        try:
            connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def url(self, database: str, user: str = "postgres") -> str:
        return f"postgresql://{user}@{LOOPBACK}:{self.port}/{database}"

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(PostgresEndpoint):
    def __init__(self, settings: Sequence[str] = (), data: Path | None = None):
        """Starts from a copy of `data`, if that is given."""
        # A folder of its own, since the account that stands in for root cannot enter the caller's.
        self.folder = Path(tempfile.mkdtemp(prefix="logwake-postgres-"))
        self.data = self.folder / "data"
        self.port = free_port()
        self.settings = [f"listen_addresses={LOOPBACK}", f"port={self.port}", "unix_socket_directories="]
        # Killing a process loses nothing that it wrote. A recovery would flush each file of each database.
        self.settings += ["fsync=off", "max_wal_size=128MB", *settings]
        self._account: dict[str, Any] = {"cwd": self.folder}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._account |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        if data:
            subprocess.run(["cp", "--archive", data, self.data], check=True)
            subprocess.run(["chown", "--recursive", f"--reference={self.folder}", self.data], check=True)
        else:
            initdb = [server_program("initdb"), "-D", str(self.data), "-U", "postgres", "-A", "trust"]
            initdb += ["--no-sync", "-E", "UTF8", "--locale=C"]
            subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self._account)
        self.start()

    def launch(self, log: IO[str]) -> subprocess.Popen[bytes]:
        command = [server_program("postgres"), "-D", str(self.data), *(f"-c{s}" for s in self.settings)]
        return subprocess.Popen(command, stderr=log, start_new_session=True, **self._account)

    def run(self, statement: str) -> None:
        with connect(self.url("postgres")) as connection:
            connection.execute(statement)

    def create_database(self, name: str) -> str:
        self.run(f'CREATE DATABASE "{name}"')
        return self.url(name)

    def drop_database(self, name: str) -> None:
        """With its slots, once their readers have gone."""
        with connect(self.url("postgres")) as connection:
            readers = """SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots
                         WHERE database = %s AND active"""
            wait_until(lambda: not connection.execute(readers, [name]).fetchall(), "the slots")
            connection.execute(f'DROP DATABASE "{name}" WITH (FORCE)')

    def drop_databases(self) -> None:
        with connect(self.url("postgres")) as connection:
            names = connection.execute("SELECT datname FROM pg_database WHERE oid >= 16384").fetchall()
        for (name,) in names:
            self.drop_database(name)

    def stop(self) -> None:
        """Stops it at once, so that it has to recover from its log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def shut_down(self) -> None:
        """Stops it in good order."""
        self.process.send_signal(signal.SIGINT)
        self.process.wait()
