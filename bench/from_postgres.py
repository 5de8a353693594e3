"""PostgreSQL as the source: beside its own COPY and subscriptions, and beside Debezium."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from bench import debezium, orders
from bench.rig import Result, Rig, Run, against
from lab import logwake
from lab.debezium import for_postgres
from lab.host import server_program, wait_until
from lab.postgres import Connection, Postgres, connect

DATABASE = "shop"


@contextmanager
def database(server: Postgres, name: str = DATABASE) -> Iterator[Connection]:
    with connect(server.create_database(name)) as connection:
        yield connection
    server.drop_database(name)


def require_equal(source: Connection, sink: Connection) -> None:
    if source.execute(orders.SUMMARY).fetchall() != sink.execute(orders.SUMMARY).fetchall():
        raise RuntimeError("the copy differs from its source")


def pipe_copy(rig: Rig) -> None:
    def psql(server: Postgres, direction: str) -> list[str]:
        return [
            server_program("psql"),
            "-Xq",
            server.url(DATABASE),
            "-c",
            f"COPY orders {direction} (FORMAT binary)",
        ]

    with subprocess.Popen(psql(rig.origin, "TO STDOUT"), stdout=subprocess.PIPE) as reading:
        subprocess.run(psql(rig.postgres, "FROM STDIN"), stdin=reading.stdout, check=True)


def pipeline(rig: Rig, sink: str | None = None) -> list[str]:
    return ["--from", rig.origin.url(DATABASE), "--to", sink or rig.postgres.url(DATABASE)]


def copy(rig: Rig, count: int) -> list[Result]:
    runs, limits = [], []
    with database(rig.origin) as source:
        orders.load(source, count)
        for _ in range(rig.repeats):
            with database(rig.postgres) as sink:
                sink.execute(orders.TABLE)
                limits.append(rig.timed(lambda: pipe_copy(rig)))
            with database(rig.postgres) as sink:
                runs.append(rig.run("run", "--once", *pipeline(rig)))
                require_equal(source, sink)
                logwake.run("drop", *pipeline(rig)).check_returncode()
    return [
        against(
            f"Copy of {count:,} rows, PostgreSQL to PostgreSQL", count, runs, "piped binary COPY", limits, 1.0
        )
    ]


def backlog(rig: Rig, count: int, loaded: int) -> list[Result]:
    runs, limits = [], []
    with (
        database(rig.origin) as source,
        database(rig.postgres) as sink,
        database(rig.postgres, "native") as native,
    ):

        def last_order(connection: Connection) -> object:
            return connection.execute("SELECT max(id) FROM orders").fetchall()

        def subscribe() -> None:
            native.execute("ALTER SUBSCRIPTION native ENABLE")
            wait_until(lambda: last_order(native) == last_order(source), "the subscription", 3600)

        orders.load(source, loaded)
        source.execute("CREATE PUBLICATION native FOR TABLE orders")
        native.execute(orders.TABLE)
        native.execute(
            f"CREATE SUBSCRIPTION native CONNECTION '{rig.origin.url(DATABASE)}' PUBLICATION native"
        )
        wait_until(
            lambda: native.execute("SELECT 1 FROM pg_subscription_rel WHERE srsubstate = 'r'").fetchall(),
            "its copy",
            3600,
        )
        rig.run("run", "--once", *pipeline(rig))
        for _ in range(rig.repeats):
            native.execute("ALTER SUBSCRIPTION native DISABLE")
            orders.change(source, count, loaded)
            for connection in (source, sink, native):
                connection.execute("VACUUM ANALYZE orders")
            limits.append(rig.timed(subscribe))
            runs.append(rig.run("run", "--once", *pipeline(rig)))
        require_equal(source, sink)
        native.execute("DROP SUBSCRIPTION native")
    return [
        against(
            f"Backlog of {count:,} changes, PostgreSQL to PostgreSQL",
            count,
            runs,
            "native subscription",
            limits,
            1.0,
        )
    ]


def beside_debezium(rig: Rig, count: int) -> list[Result]:
    folder = rig.folder / "lines"
    copies: list[tuple[Run, Run]] = []
    backlogs: list[tuple[Run, Run]] = []
    for _ in range(rig.repeats):
        with database(rig.origin) as source:
            orders.load(source, count)
            peer = debezium.Debezium(rig.folder / "debezium", for_postgres(rig.origin.port, DATABASE))
            for runs in (copies, backlogs):
                if runs is backlogs:
                    orders.change(source, count, count)
                runs.append((rig.run("run", "--once", *pipeline(rig, f"file:{folder}")), peer.read(count)))
        lines = sum(file.read_bytes().count(b"\n") for file in folder.glob("*/*.jsonl"))
        if lines != 2 * count:
            raise RuntimeError(f"{lines} lines hold {count} rows and as many changes")
        shutil.rmtree(folder)
        shutil.rmtree(rig.folder / "debezium")

    return [
        debezium.compared(f"Copy of {count:,} rows, PostgreSQL to files", count, copies, 3.0),
        debezium.compared(f"Backlog of {count:,} changes, PostgreSQL to files", count, backlogs, 3.0),
    ]
