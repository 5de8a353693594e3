"""How cost grows with the number of tables, with a keyless table's size, and with a row's."""

from bench import orders, origins, targets
from bench.from_postgres import database, pipeline, require_equal
from bench.result import Mark, Result, Run
from bench.rig import Rig
from lab.postgres import large_text

SINKS = targets.REMOTE | targets.LOCAL
VALUE_MEBIBYTES = 200e6 / 2**20


def tables(system: str, rig: Rig, scale: float) -> list[Result]:
    """A copy of tables with one row each, beside that of a tenth as many."""
    count = int(3000 * scale)
    runs: dict[int, list[Run]] = {count // 10: [], count: []}
    for size, times in runs.items():
        with origins.in_postgres(rig, size, 1) as origin:
            for name in (f"tables{repeat}" for repeat in range(rig.repeats)):
                # Each run has a new sink, as a broker keeps a file open for every partition.
                with SINKS[system](rig) as target:
                    arguments = target.place(name).arguments(rig.folder, name, origin.url)
                    times.append(rig.run("run", "--once", *arguments))
    fewer = Mark(f"ten times {count // 10} tables", [10 * run.seconds for run in runs[count // 10]], 0.8)
    return [Result(f"{count:,} tables to {system}", None, runs[count], None, fewer, target.memory_limit)]


def keyless_delete(rig: Rig, count: int) -> list[Result]:
    """The first delete is left out, as it may prepare for the others."""
    runs: dict[int, list[Run]] = {1000: [], count: []}
    for size, times in runs.items():
        with database(rig.origin) as source, database(rig.postgres) as sink:
            orders.load(source, size)
            source.execute("ALTER TABLE orders DROP CONSTRAINT orders_pkey, REPLICA IDENTITY FULL")
            rig.run("run", "--once", *pipeline(rig))
            for key in range(1 + rig.repeats):
                source.execute("DELETE FROM orders WHERE id = %s", [key + 1])
                times.append(rig.run("run", "--once", *pipeline(rig)))
            require_equal(source, sink)
    small = Mark("among 1,000", [run.seconds for run in runs[1000][1:]], 0.7)
    return [Result(f"A run with one delete among {count:,} keyless rows", None, runs[count][1:], limit=small)]


def large_value(rig: Rig) -> list[Result]:
    """The source does not compress the value."""
    results = []
    for system in ("PostgreSQL", "files", "Iceberg"):
        with database(rig.origin) as source, SINKS[system](rig) as target:
            arguments = target.place("large").arguments(rig.folder, "large", pipeline(rig)[1])
            source.execute("CREATE TABLE t (id int PRIMARY KEY, body text STORAGE EXTERNAL)")
            for key, way in enumerate(("copy", "log")):
                source.execute(f"INSERT INTO t VALUES ({key}, {large_text(200)})")
                run = rig.run("run", "--once", *arguments)
                limit = target.memory_limit + 3 * VALUE_MEBIBYTES
                results.append(
                    Result(f"One value of 200 MB to {system}, by {way}", None, [run], memory_limit=limit)
                )
            rig.run("verify", *arguments)
    return results
