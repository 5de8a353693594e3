import random
import subprocess

import pytest

from lab import logwake
from tests.crashes import repeating
from tests.mysql.conftest import mariadb_when_long


def numbers(count):
    """A query for `n` from 0 up."""
    digit = "(SELECT 0 AS d" + "".join(f" UNION ALL SELECT {n}" for n in range(1, 10)) + ")"
    places = range(len(str(count - 1)))
    total = " + ".join(f"{10**place} * p{place}.d" for place in places)
    digits = ", ".join(f"{digit} p{place}" for place in places)
    return f"(SELECT n FROM (SELECT {total} AS n FROM {digits}) m WHERE n < {count}) numbers"


KEYS = {
    "collated": (
        "k varchar(40) COLLATE utf8mb4_general_ci, PRIMARY KEY (k)",
        "concat(elt(n % 4 + 1, 'a', 'B', 'é', 'Z'), left(sha2(n, 224), 32))",
    ),
    "composite": (
        "e enum('z', 'a', 'm'), f float, k varbinary(9), PRIMARY KEY (e, f, k)",
        "n % 3 + 1, n % 7 / 3, unhex(hex(n))",
    ),
    "descending": ("a int, b int, PRIMARY KEY (a, b DESC)", "n % 9, n"),
    "keyless": ("k int", "n % 100"),
}


@pytest.mark.parametrize("key", KEYS)
@mariadb_when_long
def test_every_row_and_change_arrives_while_the_table_is_written_to(shop, key):
    columns, values = KEYS[key]
    shop.run(
        f"CREATE TABLE t (n int, v int, {columns}, KEY (n))",
        f"INSERT INTO t SELECT n, 0, {values} FROM {numbers(60_000)}",
        "ANALYZE TABLE t",
    )
    rng = random.Random(1)
    writer = shop.origin.connect(shop.name).cursor()
    with repeating(lambda: writer.execute(f"UPDATE t SET v = v + 1 WHERE n = {rng.randrange(60_000)}")):
        shop.files.catch_up()
    shop.files.catch_up()
    shop.assert_holds(shop.files)
    assert sum(line["op"] == "r" for line in shop.lines()) == 60_000


def test_a_long_read_gives_way_to_a_statement_that_waits_for_it(shop):
    shop.run(
        "CREATE TABLE t (n int, pad text)",
        f"INSERT INTO t SELECT n, REPEAT('x', 4000) FROM {numbers(20_000)}",
    )
    # Nobody reads its output, so it stalls in the middle of the table.
    with logwake.Running("run", "--from", shop.source_url, output=subprocess.PIPE) as running:
        running.process.stdout.read(1)
        shop.run("SET lock_wait_timeout = 20", "ALTER TABLE t ADD m int")
        assert "giving way" in running.log


def test_a_key_of_the_users_is_checked_and_a_snapshot_reads_views(shop):
    shop.run(
        "CREATE TABLE t (code varchar(9), v int)",
        "INSERT INTO t VALUES ('a', 1), ('A', 2), ('b', 3), ('b', 4)",
    )
    shop.configure(tables=[{"name": "t", "key": ["code"]}])
    assert "has duplicates of the key (`code`)=(b)" in shop.paused()
    shop.run("DELETE FROM t WHERE v = 4")
    shop.catch_up()
    shop.run("DELETE FROM t WHERE v = 1")
    shop.catch_up()
    assert shop.in_sink("SELECT * FROM t ORDER BY v") == [("A", 2), ("b", 3)]
    shop.run("CREATE VIEW total AS SELECT sum(v) AS n FROM t")
    shop.files.catch_up("--read", "snapshot")
    assert [line["after"] for line in shop.lines("total")] == [{"n": "5"}]
