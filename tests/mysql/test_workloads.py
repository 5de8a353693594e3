"""Chinook through kills and restarts, and one transaction that is larger than memory allows."""

import random
import time
from contextlib import suppress

import pymysql
import pytest

from tests.crashes import kill_often, repeating
from tests.mysql.test_copy import numbers

SALES = [
    """UPDATE Track SET UnitPrice = UnitPrice + 0.01, Composer = reverse(Composer)
       WHERE TrackId % 500 = {n} % 500""",
    "UPDATE Customer SET Company = City, Fax = NULL WHERE CustomerId = {n} % 59",
    "UPDATE InvoiceLine SET InvoiceLineId = -InvoiceLineId WHERE InvoiceId = {n} % 412",
    "DELETE FROM PlaylistTrack WHERE TrackId = {n}",
    "INSERT IGNORE INTO PlaylistTrack VALUES ({n} % 18 + 1, {n})",
    "UPDATE Invoice SET InvoiceDate = now(), Total = Total + 1 WHERE InvoiceId = {n} % 412",
]


@pytest.mark.long
def test_chinook_mirrors_exactly_under_writes(shop_on, own_server, postgres, data, kills):
    shop = shop_on(own_server())
    script = (data / "chinook" / "Chinook_MySql.sql").read_text(encoding="utf-8-sig")
    shop.run(script.partition("USE `Chinook`;")[2].rpartition(";")[0], "DO 1")
    rng = random.Random(1)

    def sell():
        with suppress(pymysql.OperationalError), shop.origin.connect(shop.name) as till:
            for _ in range(20):
                till.begin()
                for statement in rng.sample(SALES, 3):
                    till.query(statement.format(n=rng.randint(1, 3503)))
                till.commit()
        time.sleep(0.02)

    with repeating(sell):
        kill_often(shop, postgres, kills)
    shop.catch_up()
    tables = [name for (name,) in shop.run("SHOW TABLES")]
    assert len(tables) == 11
    assert shop.in_sink('SELECT count(*) > 0 FROM "InvoiceLine" WHERE "InvoiceLineId" < 0') == [(True,)]
    for table in tables:
        assert sorted(shop.in_sink(f'SELECT * FROM "{table}"'), key=str) == sorted(
            shop.run(f"SELECT * FROM {table}"), key=str
        )
    shop.assert_verified()


def test_one_huge_transaction_arrives_whole_and_once_though_its_stream_is_cut(shop, long):
    count = 5_000_000 if long else 300_000
    shop.run("CREATE TABLE t (id int PRIMARY KEY, note varchar(40))")
    shop.catch_up()
    shop.run(f"INSERT INTO t SELECT n, left(sha2(n, 224), 32) FROM {numbers(count)}")
    dumps = (
        f"SELECT id FROM information_schema.processlist WHERE user = '{shop.name}' AND command LIKE 'Binlog%'"
    )
    with shop.running() as running:
        while "trying again" not in running.log:
            for (thread,) in shop.run(dumps):
                with suppress(pymysql.OperationalError):
                    shop.run(f"KILL {thread}")
        seen = set()
        running.wait_until(
            lambda: seen.update(shop.in_sink("SELECT count(*) FROM t")[0]) or count in seen, "the rows", 600
        )
        print(f"peak {running.peak_mebibytes():.0f} MiB")
        assert running.peak_mebibytes() < 300
    assert seen <= {0, count}
