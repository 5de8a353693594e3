"""Iceberg on disk as the sink: beside the sources' own dumps, beside files, and beside a fresh table."""

import json
import random
import shutil
import time
from collections.abc import Callable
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


def reads(state: str, lake: Lake, fresh: Lake, mebibytes: float) -> list[Result]:
    readers: dict[str, Callable[[Lake], float]] = {
        "Java": lambda each: float(each.ask_java("time", TABLE)),
        "PyIceberg": read_by_pyiceberg,
    }
    files = f"{lake.total(TABLE, 'data-files')} data and {lake.total(TABLE, 'delete-files')} delete files"
    results = []
    for name, read in readers.items():
        turns = [(read(lake), read(fresh)) for _ in range(6)][1:]
        runs = [Run(own, mebibytes) for own, _ in turns]
        limit = Mark("a fresh copy", [other for _, other in turns], 1 / 1.5)
        results.append(Result(f"{name} reads {state} ({files})", None, runs, None, limit, MEMORY_LIMIT))
    return results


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
    with database(rig.origin) as source:
        orders.load(source, count)
        rig.run(*command, "--once")
        with logwake.Running(*command) as running:
            while lake.changes(TABLE) < commits:
                for _ in range(50):
                    keys = rng.sample(range(1, count), 100)
                    source.execute("UPDATE orders SET total = total + 1 WHERE id = ANY (%s)", [keys])
                    time.sleep(0.04)
            mebibytes = running.peak_mebibytes()
            running.stop()
        rig.run("run", "--once", *pipeline(rig, fresh.url))
        results = reads(f"Iceberg after {commits:,} commits", lake, fresh, mebibytes)
        with logwake.Running(*command) as running:
            running.wait_until(lambda: is_at_rest(lake), "the table to be tidied")
        rig.run("verify", *command[1:])
        results += reads("it once it is quiet", lake, fresh, mebibytes)
    for folder in ("lake", "fresh"):
        shutil.rmtree(rig.folder / folder)
    return results
