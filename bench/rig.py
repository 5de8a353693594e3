"""The servers of a run, and a timed Logwake between them."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from lab import logwake
from lab.host import server_program
from lab.mongo import ReplicaSet
from lab.postgres import Connection, Postgres


@dataclass
class Result:
    workload: str
    logwake: str
    reference: str
    ratio: str
    target: str
    met: bool
    mebibytes: float
    memory_limit: float = 300


@dataclass
class Run:
    seconds: float
    mebibytes: float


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

    def catch_up(self, database: str) -> Run:
        return self.run("run", *self.pipeline(database), "--once")

    def run(self, *arguments: str) -> Run:
        """Start-up and shutdown count. Memory is polled, as a child's `ru_maxrss` starts at its parent's."""
        self.settle()
        start = time.perf_counter()
        peak = 0.0
        with logwake.Running(*arguments) as running:
            while running.process.poll() is None:
                peak = max(peak, running.peak_mebibytes())
                time.sleep(0.01)
            if running.process.returncode != 0:
                raise RuntimeError(f"status {running.process.returncode}\n{running.log}")
            return Run(time.perf_counter() - start, peak)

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


def mongodump(url: str) -> list[str]:
    return [server_program("mongodump"), "--quiet", "--archive", "-c", "orders", url]


def per_second(count: int, seconds: float) -> str:
    return f"{count / seconds / 1000:,.0f}k/s"


def against(
    workload: str, count: int, runs: list[Run], reference: str, limits: list[float], target: float | None
) -> Result:
    """The medians of both sides, each given in seconds for `count` rows."""
    seconds, limit = median(run.seconds for run in runs), median(limits)
    return Result(
        workload,
        per_second(count, seconds),
        f"{reference}: {per_second(count, limit)}",
        f"{limit / seconds:.2f}x",
        f"{target}x" if target else "",
        limit / seconds >= (target or 0),
        max(run.mebibytes for run in runs),
    )
