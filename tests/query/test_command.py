import datetime
import os
import pty
import subprocess

import pyarrow.parquet
import pytest

from lab import logwake
from lab.mongo import Mongod
from tests.mirror import failing
from tests.query.database import Database


@pytest.fixture
def shop(db):
    db.source.orders.insert_many(
        [{"_id": 1, "user": 1, "note": 'a,"b"\n'}, {"_id": 2, "user": 1, "note": ""}, {"_id": 3, "user": 2}]
    )
    db.source["app.users"].insert_many([{"_id": 1, "name": "Ada"}, {"_id": 2, "name": "\x1b[2JGrace"}])
    return db


def test_csv_is_the_default_and_tells_null_from_empty(shop):
    assert shop.text("SELECT _id, note FROM orders ORDER BY 1") == '_id,note\n1,"a,""b""\n"\n2,""\n3,\n'


def test_collections_join_under_any_of_their_names(shop):
    query = f"""WITH o AS NOT MATERIALIZED (FROM {shop.source.name}.ORDERS WHERE _id > 1)
                SELECT name, o._id FROM o JOIN app.users u ON o.user = u._id
                WHERE o._id IN (SELECT _id FROM o WHERE _id < 3) -- a remark"""
    assert shop.rows(query) == [{"name": "Ada", "_id": 2}]
    assert shop.text("show tables") == "name\napp.users\norders\n"


def test_a_file_gets_the_format_of_its_extension_and_exact_sums(shop, tmp_path):
    file = tmp_path / "it's.parquet"
    assert shop.text("-o", str(file), "SELECT sum(_id + 9007199254740991) AS n FROM orders") == ""
    assert pyarrow.parquet.read_table(file).to_pylist() == [{"n": 3 * 9007199254740991 + 6}]
    before = file.read_bytes()
    shop.refusal("-o", str(file), "SELECT note::INTEGER FROM orders")
    assert file.read_bytes() == before
    assert "No such file" in shop.refusal("-o", str(tmp_path / "none" / "x.csv"), "FROM orders")


def test_a_script_as_windows_saves_it_goes_on_after_a_mistake(shop):
    script = "\ufeffSELECT 'a;' AS x;\r\n\r\nSELECT nope\r\nFROM orders;\r\nSELECT count(*) AS n FROM orders"
    result = shop.attempt(script=script)
    assert (result.returncode, result.stdout) == (1, "x\na;\nn\n3\n")
    assert '"nope"' in result.stderr


def test_a_terminal_gets_a_prompt_and_an_aligned_table(shop):
    near, far = pty.openpty()
    command = [logwake.PROGRAM, "query", "--from", shop.url]
    os.write(near, b"SELECT name, 1000 AS n\nFROM app.users;\nexit\n")
    assert subprocess.run(command, stdin=far, stdout=far, stderr=far, timeout=60, check=False).returncode == 0
    os.write(far, b"THE END")
    shown = b""
    while not shown.endswith(b"THE END"):
        shown += os.read(near, 1 << 16)
    lines = [line.split("-> ")[-1] for line in shown.decode().splitlines() if "│" in line]
    assert f"{shop.source.name}> " in shown.decode()
    assert len({len(line) for line in lines}) == 1
    assert ["Ada" in line or "Grace" in line for line in lines] == [False, False, True, True]
    assert b"\x1b" not in shown


def test_it_writes_nothing_to_mongodb(shop):
    before = shop.source.command("dbHash")["md5"]
    for statement in [
        "DELETE FROM orders",
        "INSERT INTO orders VALUES (4)",
        "UPDATE orders SET note = 'x'",
        "DROP TABLE orders",
    ]:
        shop.refusal(statement)
    assert shop.text("CREATE TABLE kept AS FROM orders; SELECT count(*) AS n FROM kept") == "n\n3\n"
    assert shop.source.command("dbHash")["md5"] == before


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["SELEKT 1"], 2, "syntax error"),
        (["FROM ordres"], 1, "the nearest is 'orders'"),
        (["--type", "orders.user", "FROM orders"], 2, "is not COLLECTION.FIELD=TYPE"),
        (["--type", "order.user=bigint", "FROM orders"], 2, "names no collection"),
        (["--type", "orders.user=whole", "FROM orders"], 2, "names no type"),
        (["--sample", "some", "FROM orders"], 2, "--sample"),
        (["--format", "xml", "FROM orders"], 2, "--format"),
    ],
)
def test_a_mistake_is_named(shop, arguments, status, cause):
    assert cause in shop.refusal(*arguments, status=status)


def test_a_fault_in_mid_scan_prints_no_row(db):
    db.source.t.insert_many({"_id": key} for key in range(20_000))
    with failing(db.source.client, ["getMore"], errorCode=43):
        assert "code 43" in db.refusal("--sample=1", "FROM t")


def test_a_standalone_server_and_a_time_series_can_be_read(tmp_path):
    with Mongod(tmp_path / "alone") as server:
        alone = Database(server, "shop")
        alone.source.create_collection("readings", timeseries={"timeField": "time"})
        alone.source.readings.insert_many(
            {"time": datetime.datetime(2026, 1, day), "n": day} for day in (1, 2, 3)
        )
        assert alone.rows("SELECT n FROM readings WHERE time > '2026-01-01' AND n <> 3") == [{"n": 2}]


def test_a_collection_that_cannot_be_sampled_is_read_whole(db, mongo):
    db.fill([0.5 if i == 60_000 else 1 for i in range(120_000)])
    with failing(mongo.client, ["aggregate"], errorCode=28799):
        assert db.rows("SELECT sum(a) AS total FROM t") == [{"total": 119_999.5}]
