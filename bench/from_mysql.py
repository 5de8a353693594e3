"""MySQL as the source: beside its own client and mysqlbinlog, and beside Debezium."""

import random
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from bench import debezium, to_iceberg
from bench.result import Mark, Result
from bench.rig import Rig, take_lines
from lab.debezium import for_mysql
from lab.host import LOOPBACK, server_program
from lab.lake import Lake
from lab.mysql import MySql

SETTINGS = ["--innodb-buffer-pool-size=3G", "--innodb-redo-log-capacity=4G", "--innodb-log-buffer-size=64M"]

# The same orders and changes as in PostgreSQL.
TABLE = """CREATE TABLE shop.orders (
    id bigint PRIMARY KEY, customer_id int, status varchar(20), total decimal(12,2), quantity smallint,
    weight double, paid boolean, reference char(36), note varchar(200), placed_at timestamp(6))"""

VALUES = """n, n * 7919 % 100000, elt(n % 3 + 1, 'new', 'paid', 'shipped'), n * 31 % 100000 / 100, n % 9 + 1,
    n % 5000 / 8e0, n % 3 > 0, bin_to_uuid(unhex(left(sha2(n, 224), 32))),
    concat('leave it at door ', n % 1000),
    TIMESTAMP '2026-01-01 00:00:00' + INTERVAL n * 1001000 MICROSECOND"""


@contextmanager
def shop(rig: Rig, count: int) -> Iterator[MySql]:
    with MySql(rig.folder / "mysql", SETTINGS) as server:
        numbers = (
            f"WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})"
        )
        server.run(
            "SET sql_log_bin = 0, GLOBAL sync_binlog = 0, GLOBAL innodb_flush_log_at_trx_commit = 0",
            f"SET cte_max_recursion_depth = {count}",
            "CREATE DATABASE shop",
            "CREATE DATABASE bench",
            TABLE,
            "CREATE TABLE bench.five (step int PRIMARY KEY)",
            "INSERT INTO bench.five VALUES (0), (1), (2), (3), (4)",
            f"INSERT INTO shop.orders {numbers} SELECT {VALUES} FROM numbers",
            "ANALYZE TABLE shop.orders",
            "FLUSH TABLES shop.orders FOR EXPORT",
        )
        yield server


def transactions(count: int, ids: list[int], top: int) -> Iterator[str]:
    """Each has four updates, a delete and five inserts. The first two pick among `ids`, which stay live."""
    for first in range(top + 1, top + 1 + count // 2, 5):
        deleted, *updated = random.sample(range(len(ids)), 5)
        yield f"""BEGIN;
            UPDATE orders SET status = 'returned', total = total + 1
            WHERE id IN {tuple(ids[place] for place in updated)};
            DELETE FROM orders WHERE id = {ids[deleted]};
            INSERT INTO orders SELECT {VALUES} FROM (SELECT {first} + step AS n FROM bench.five) numbers;
            COMMIT //"""
        ids[deleted] = first


def change(server: MySql, count: int, ids: list[int]) -> str:
    """Returns the name of the binlog file that holds the changes."""
    file = server.run("FLUSH BINARY LOGS", "SHOW BINARY LOG STATUS")[0][0]
    script = "\n".join(transactions(count, ids, server.run("SELECT max(id) FROM shop.orders")[0][0]))
    subprocess.run(client(server, "mysql", "--delimiter=//", "shop"), input=script, text=True, check=True)
    server.run("FLUSH TABLES shop.orders FOR EXPORT")
    return str(file)


def client(server: MySql, program: str, *arguments: str) -> list[str]:
    return [
        server_program(program),
        "--no-defaults",
        f"-h{LOOPBACK}",
        f"-P{server.port}",
        "-uroot",
        *arguments,
    ]


def into_iceberg(rig: Rig, count: int, changes: int) -> list[Result]:
    with shop(rig, count) as server:
        url = server.url("shop")
        dump = client(server, "mysql", "--quick", "-e", "SELECT * FROM shop.orders")
        limit = ("mysql --quick to nowhere", dump, 0.8)
        copy = to_iceberg.copies(rig, "MySQL", url, "shop.orders", count, limit)

        lake = Lake.on_disk(rig.folder / "lake")
        catch_up = ["run", "--once", "--from", url, "--to", lake.url]
        rig.run(*catch_up)
        runs, peers, ids = [], [], list(range(1, count + 1))
        for _ in range(rig.repeats):
            file = change(server, changes, ids)
            peers.append(
                rig.to_nowhere(client(server, "mysqlbinlog", "--read-from-remote-server", "-v", file))
            )
            runs.append(rig.run(*catch_up))
        to_iceberg.require_rows(lake, "shop.orders", server.run("SELECT count(*) FROM shop.orders")[0][0])
        shutil.rmtree(rig.folder / "lake")
    peer = Mark("mysqlbinlog -v", peers, 1.0)
    return [
        copy,
        Result("MySQL to Iceberg, backlog", changes, runs, peer, memory_limit=to_iceberg.MEMORY_LIMIT),
    ]


def beside_debezium(rig: Rig, count: int) -> list[Result]:
    folder = rig.folder / "lines"
    with shop(rig, count) as server:
        catch_up = ["run", "--once", "--from", server.url("shop"), "--to", f"file:{folder}"]
        peer = debezium.Debezium(
            rig.folder / "debezium", for_mysql(server.port, "shop", rig.folder / "debezium")
        )
        rig.run(*catch_up)
        peer.read(count)
        runs, peers, ids = [], [], list(range(1, count + 1))
        for _ in range(rig.repeats):
            change(server, count, ids)
            runs.append(rig.run(*catch_up))
            peers.append(peer.read(count))
    take_lines(folder, (1 + rig.repeats) * count)
    shutil.rmtree(folder)
    shutil.rmtree(rig.folder / "debezium")
    return [Result("MySQL to files, backlog", count, runs, debezium.as_peer(peers, 5.0))]
