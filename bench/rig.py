"""The servers of a run, and a timed Logwake between them."""

import os
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.result import Run
from lab import logwake
from lab.host import server_program
from lab.mongo import ReplicaSet
from lab.postgres import Connection, Postgres


@dataclass
class Rig:
    folder: Path
    mongo: ReplicaSet
    origin: Postgres  # The source, where that is PostgreSQL.
    postgres: Postgres
    warehouse: Connection
    repeats: int

    def pipeline(self, database: str) -> list[str]:
        return ["--from", self.mongo.url(database), "--to", self.postgres.url("warehouse")]

    def settle(self) -> None:
        """Keeps one measurement's writing-out away from the next."""
        self.mongo.client.admin.command("fsync")
        self.origin.run("CHECKPOINT")
        self.warehouse.execute("CHECKPOINT")
        os.sync()

    def timed(self, action: Callable[[], object]) -> float:
        self.settle()
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    def to_nowhere(self, command: list[str]) -> float:
        return self.timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))

    def catch_up(self, database: str) -> Run:
        return self.run("run", *self.pipeline(database), "--once")

    def run(self, *arguments: str) -> Run:
        """Start-up and shutdown count. Memory is polled, as a child's `ru_maxrss` starts at its parent's."""
        self.settle()
        start, cpu_before = time.perf_counter(), cpu_of_ended_children()
        peak = 0.0
        with logwake.Running(*arguments) as running:
            while running.process.poll() is None:
                peak = max(peak, running.peak_mebibytes())
                time.sleep(0.01)
            if running.process.returncode != 0:
                raise RuntimeError(f"status {running.process.returncode}\n{running.log}")
            return Run(time.perf_counter() - start, peak, cpu_of_ended_children() - cpu_before)

    def forget(self, database: str) -> None:
        logwake.run("drop", *self.pipeline(database)).check_returncode()
        self.warehouse.execute(f"DROP SCHEMA IF EXISTS {database} CASCADE")

    def require_equal_counts(self, database: str) -> None:
        rows = self.warehouse.execute(f"SELECT count(*) FROM {database}.orders").fetchall()[0][0]
        documents = self.mongo.client[database].orders.estimated_document_count()
        if rows != documents:
            raise RuntimeError(f"{rows} rows mirror {documents} documents")

    def psql(self, statement: str) -> list[str]:
        return [
            server_program("psql"),
            "-Xq",
            "-vON_ERROR_STOP=1",
            self.postgres.url("warehouse"),
            "-c",
            statement,
        ]


def cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def take_lines(folder: Path, wanted: int) -> None:
    """Removes the files, as their reader would."""
    files = list(folder.glob("*/*.jsonl"))
    lines = sum(file.read_bytes().count(b"\n") for file in files)
    if lines != wanted:
        raise RuntimeError(f"the files hold {lines} lines, and not {wanted}")
    for file in files:
        file.unlink()


def mongodump(url: str) -> list[str]:
    return [server_program("mongodump"), "--quiet", "--archive", "-c", "orders", url]
