import uuid

import pytest
from bson import Binary, DatetimeMS, Decimal128, Int64

from tests.pipeline import Pipeline


@pytest.fixture
def rows(capture, mongo, tmp_path):
    pipeline = Pipeline(capture.source_url, mongo.url(capture.name), tmp_path / "rows.json")
    pipeline.target = mongo.client[capture.name]
    return pipeline


KEY = uuid.UUID(int=7)
VALUES = [
    ("boolean", "true", True),
    ("smallint", "1", 1),
    ("bigint", "1", Int64(1)),
    ("double precision", "0.1", 0.1),
    ("numeric(10,2)", "9.5", Decimal128("9.50")),
    ("numeric", "'NaN'", Decimal128("NaN")),
    ("numeric", "1" * 40, "1" * 40),
    ("text", "NULL", None),
    ("bytea", r"'\x00ff'", b"\x00\xff"),
    ("uuid", f"'{KEY}'", Binary.from_uuid(KEY)),
    ("date", "'1970-01-02'", DatetimeMS(86_400_000)),
    ("date", "'infinity'", "infinity"),
    ("timestamptz", "'1970-01-01 00:00:01.5Z'", DatetimeMS(1500)),
    ("time", "'10:00:00'", "10:00:00"),
    ("int[]", "'{1,NULL}'", [1, None]),
    (
        "json",
        """'{"$date": [1, 0.5, 1e3, 0.12345678901234567890]}'""",
        {"$date": [1, 0.5, 1000.0, Decimal128("0.12345678901234567890")]},
    ),
    ("jsonb", "'null'", None),
    ("jsonb", f"'[{'1' * 40}]'", f"[{'1' * 40}]"),
]


def test_rows_have_native_types_by_copy_and_by_log(capture, rows):
    columns = ", ".join(f"c{i} {declared}" for i, (declared, _, _) in enumerate(VALUES))
    capture.run(f"CREATE TABLE t (id int PRIMARY KEY, fine timestamp, {columns})")
    for key in (1, 2):
        literals = ", ".join(literal for _, literal, _ in VALUES)
        capture.run(f"INSERT INTO t VALUES ({key}, '1969-12-31 23:59:59.999999', {literals})")
        rows.catch_up()
        fine = {"fine": DatetimeMS(-1), "fine__raw": "1969-12-31T23:59:59.999999"}
        wanted = {"_id": key, "id": key} | fine | {f"c{i}": value for i, (_, _, value) in enumerate(VALUES)}
        assert repr(rows.target.t.find_one(key)) == repr(wanted)
    rows.assert_verified()


def test_each_kind_of_key_becomes_an_id_that_leads_back_to_its_row(capture, rows):
    tables = {
        "composite": ("a text, b date, PRIMARY KEY (b, a)", "('x', '1970-01-01'), ('y', '1970-01-01')"),
        "fine": ("at timestamptz PRIMARY KEY", "('1970-01-01 00:00:00.000001Z'), ('1970-01-01 00:00:00Z')"),
        "named": ("_id numeric PRIMARY KEY", "(1.50), (2)"),
        "unrelated": ("id uuid PRIMARY KEY, _id int", f"('{KEY}', 1), ('{uuid.UUID(int=8)}', 1)"),
        "listed": ("id int[] PRIMARY KEY", "('{1}'), ('{1,2}')"),
    }
    for table, (columns, values) in tables.items():
        capture.run(f"CREATE TABLE {table} ({columns})", f"INSERT INTO {table} VALUES {values}")
    rows.catch_up()
    assert rows.target.composite.find_one()["_id"] == {"b": DatetimeMS(0), "a": "x"}
    assert list(rows.target.named.find_one()) == ["_id"]
    for table in tables:
        assert rows.target[table].count_documents({}) == 2
        capture.run(f"DELETE FROM {table} WHERE ctid = '(0,1)'")
    # A row that is gone is named by the key that it had in the source.
    samples = {
        table["table"].split(".")[1]: table["samples"][0]["key"]
        for table in rows.report("verify", status=3)["tables"]
    }
    assert samples == {
        "composite": {"b": "1970-01-01", "a": "x"},
        "fine": {"at": "1970-01-01T00:00:00.000001Z"},
        "named": {"_id": "1.5"},
        "unrelated": {"id": str(KEY)},
        "listed": {"id": [1]},
    }
    rows.catch_up()
    rows.assert_verified()


def test_a_multiset_and_changes_of_structure_are_followed(capture, rows):
    capture.run("CREATE TABLE bag (v int)", "ALTER TABLE bag REPLICA IDENTITY FULL")
    capture.run("CREATE TABLE t (id int PRIMARY KEY, a int, b int)")
    capture.run("INSERT INTO bag VALUES (1), (1), (2)", "INSERT INTO t VALUES (1, 2, 3)")
    rows.catch_up()
    capture.run(
        "ALTER TABLE bag ADD w int",
        "DELETE FROM bag WHERE ctid = '(0,1)'",
        "UPDATE bag SET w = 5 WHERE v = 2",
    )
    capture.run("ALTER TABLE t RENAME a TO c", "ALTER TABLE t DROP b", "ALTER TABLE t ADD d int DEFAULT 7")
    rows.catch_up()
    assert list(rows.target.bag.find({}, {"_id": 0}, sort={"v": 1})) == [{"v": 1}, {"v": 2, "w": 5}]
    assert list(rows.target.t.find()) == [{"_id": 1, "id": 1, "c": 2, "d": 7}]
    capture.run("TRUNCATE bag", "INSERT INTO bag VALUES (9)")
    rows.catch_up()
    assert rows.target.bag.distinct("v") == [9]
    rows.assert_verified()
