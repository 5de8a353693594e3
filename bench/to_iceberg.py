"""Iceberg on disk as the sink: beside the sources' own dumps, beside files, and beside a fresh table."""

import json
import random
import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from bench import orders
from bench.from_postgres import DATABASE, database, pipeline, psql_copy
from bench.result import Mark, Result, Run
from bench.rig import Rig, mongodump
from lab import logwake, shop
from lab.lake import Lake
from lab.postgres import Connection

MEMORY_LIMIT = 600
TABLE = "public.orders"


def require_rows(lake: Lake, table: str, count: int) -> None:
    if (rows := lake.total(table, "records") - lake.total(table, "position-deletes")) != count:
        raise RuntimeError(f"{rows} rows mirror {count}")


def count_orders(source: Connection) -> int:
    return int(source.execute("SELECT count(*) FROM orders").fetchall()[0][0])


def copies(
    rig: Rig, source: str, url: str, table: str, count: int, limit: tuple[str, list[str], float]
) -> Result:
    reference, dump, target = limit
    runs, limits = [], []
    for _ in range(rig.repeats):
        lake = Lake.on_disk(rig.folder / "lake")
        limits.append(rig.to_nowhere(dump))
        runs.append(rig.run("run", "--once", "--from", url, "--to", lake.url))
        require_rows(lake, table, count)
        logwake.run("drop", "--from", url, "--to", lake.url).check_returncode()
        shutil.rmtree(rig.folder / "lake")
    return Result(
        f"{source} to Iceberg, copy", count, runs, None, Mark(reference, limits, target), MEMORY_LIMIT
    )


def from_postgres(rig: Rig, count: int, changes: int) -> list[Result]:
    url = rig.origin.url(DATABASE)
    dump = psql_copy(rig.origin, "TO STDOUT")
    with database(rig.origin) as source:
        orders.load(source, count)
        limit = ("COPY to nowhere", dump, 0.6)
        return [
            copies(rig, "PostgreSQL", url, TABLE, count, limit),
            backlog(rig, source, changes, count),
        ]


def from_mongodb(rig: Rig, count: int) -> list[Result]:
    shop.load(rig.mongo.client.shop, count)
    url = rig.mongo.url("shop")
    limit = ("mongodump to nowhere", mongodump(url), 0.4)
    result = copies(rig, "MongoDB", url, "shop.orders", count, limit)
    rig.mongo.client.drop_database("shop")
    return [result]


def configured(file: Path, **settings: object) -> list[str]:
    file.write_text(json.dumps(settings))
    return ["-c", str(file)]


def backlog(rig: Rig, source: Connection, count: int, loaded: int) -> Result:
    lake = Lake.on_disk(rig.folder / "lake")
    to_lake = ["run", "--once", *pipeline(rig, lake.url)]
    to_files = ["run", "--once", *pipeline(rig, f"file:{rig.folder / 'files'}")]
    to_files += configured(rig.folder / "files.json", source={"copy": False})
    rig.run(*to_lake)
    rig.run(*to_files)
    runs, limits = [], []
    for _ in range(rig.repeats):
        orders.change(source, count, loaded)
        limits.append(rig.run(*to_files).seconds)
        runs.append(rig.run(*to_lake))
    require_rows(lake, TABLE, count_orders(source))
    for folder in ("lake", "files"):
        shutil.rmtree(rig.folder / folder)
    return Result(
        "PostgreSQL to Iceberg, backlog",
        count,
        runs,
        None,
        Mark("Logwake to files", limits, 0.8),
        MEMORY_LIMIT,
    )


def read_by_pyiceberg(lake: Lake) -> float:
    start = time.perf_counter()
    lake.table(TABLE).scan().to_arrow()
    return time.perf_counter() - start


READERS: dict[str, Callable[[Lake], float]] = {
    "Java": lambda lake: float(lake.ask_java("time", TABLE)),
    "PyIceberg": read_by_pyiceberg,
}


def reads(state: str, lake: Lake, fresh: Lake, peaks: Iterable[float]) -> list[Result]:
    """Reads both tables after each run of Logwake, whose peak memory `peaks` gives. The first warms up."""
    runs: dict[str, list[Run]] = {name: [] for name in READERS}
    limits: dict[str, list[float]] = {name: [] for name in READERS}
    for mebibytes in peaks:
        for name, read in READERS.items():
            runs[name].append(Run(read(lake), mebibytes))
            limits[name].append(read(fresh))
    marks = {name: Mark("a fresh copy", times[1:], 1 / 1.5) for name, times in limits.items()}
    return [
        Result(f"{name} reads {state}", None, runs[name][1:], None, marks[name], MEMORY_LIMIT)
        for name in READERS
    ]


def is_at_rest(lake: Lake) -> bool:
    """Upkeep has made no commit for a while."""
    before = len(lake.table(TABLE).snapshots())
    time.sleep(5)
    return len(lake.table(TABLE).snapshots()) == before


def churn(rig: Rig, count: int, commits: int) -> list[Result]:
    lake, fresh = Lake.on_disk(rig.folder / "lake"), Lake.on_disk(rig.folder / "fresh")
    command = [
        "run",
        *pipeline(rig, lake.url),
        *configured(rig.folder / "c.json", sink={"commit_interval": "20ms"}),
    ]
    rng = random.Random(1)

    def write_until(total: int) -> float:
        with logwake.Running(*command) as running:
            while lake.changes(TABLE) < total:
                for _ in range(rng.randint(10, 50)):
                    keys = rng.sample(range(1, count), 100)
                    source.execute("UPDATE orders SET total = total + 1 WHERE id = ANY (%s)", [keys])
                    time.sleep(0.04)
            mebibytes = running.peak_mebibytes()
            running.stop()
        return mebibytes

    with database(rig.origin) as source:
        orders.load(source, count)
        rig.run(*command, "--once")
        rig.run("run", "--once", *pipeline(rig, fresh.url))
        logwake.run("drop", *pipeline(rig, fresh.url)).check_returncode()
        # A read's time depends on how long ago the last compaction was, so each is at another moment.
        peaks = map(write_until, range(commits, commits + 8 * 50, 50))
        results = reads(f"Iceberg after {commits:,} commits", lake, fresh, peaks)
        with logwake.Running(*command) as running:
            running.wait_until(lambda: is_at_rest(lake), "the table to be tidied")
            mebibytes = running.peak_mebibytes()
        rig.run("verify", *command[1:])
        results += reads("it once it is quiet", lake, fresh, [mebibytes] * 6)
    for folder in ("lake", "fresh"):
        shutil.rmtree(rig.folder / folder)
    return results
