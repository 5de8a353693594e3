import datetime
import math
import uuid

import pytest
from bson import Binary, DatetimeMS, Decimal128, Int64, MaxKey, ObjectId

SMALL_SAMPLE = "--sample=1"


def hide(db, usual, *odd, count=4000):
    """Among so many that a sample of one will hardly meet them."""
    documents = [{"_id": key, "a": usual} for key in range(count)]
    for key, fields in enumerate(odd, count // 2):
        documents[key] = {"_id": key} | fields
    db.source.t.insert_many(documents)
    db.source.create_collection("v", viewOn="t", pipeline=[])


def test_fields_have_the_types_and_spellings_of_replication(db):
    db.source.t.insert_one(
        {
            "_id": ObjectId("65a000000000000000000001"),
            "long": Int64(2**63 - 1),
            "real": math.nan,
            "price": Decimal128("-12345678901234567890.10"),
            "flag": True,
            "moment": datetime.datetime(2026, 1, 5, 10, 0, 0, 123000),
            "bytes": b"abc",
            "id": Binary.from_uuid(uuid.UUID(int=2**127 + 1)),
            "nested": {"list": [1, 2.0]},
            "text": "a\0b",
            "none": None,
        }
    )
    kinds = (
        "VARCHAR|BIGINT|DOUBLE|DECIMAL(28,2)|BOOLEAN|TIMESTAMP WITH TIME ZONE|BLOB|UUID|JSON|VARCHAR|VARCHAR"
    )
    assert list(db.types().values()) == kinds.split("|")
    assert db.rows("FROM t") == [
        {
            "_id": "65a000000000000000000001",
            "long": 2**63 - 1,
            "real": "NaN",
            "price": "-12345678901234567890.10",
            "flag": True,
            "moment": "2026-01-05 10:00:00.123+00",
            "bytes": "YWJj",
            "id": "80000000-0000-0000-0000-000000000001",
            "nested": {"list": [1, 2.0]},
            "text": "a\0b",
            "none": None,
        }
    ]


@pytest.mark.parametrize(
    ("usual", "odd", "shown"),
    [
        (1, 2.5, [1.0, 2.5]),
        (1.5, Int64(2**53 + 1), ["1.5", "9007199254740993.0"]),
        (Decimal128("1.5"), Decimal128("2.125"), ["1.500", "2.125"]),
        (Decimal128("1.5"), Decimal128("NaN"), ["1.5", "NaN"]),
        (1, "x", ["1", "x"]),
        (1, [1], ["1", "[1]"]),
        (None, 7, [7, None]),
        (DatetimeMS(0), DatetimeMS(2**62), ["+146140482-04-24T15:36:27.904Z", "1970-01-01T00:00:00.000Z"]),
        (b"abc", Binary.from_uuid(uuid.UUID(int=1)), ["00000000-0000-0000-0000-000000000001", "YWJj"]),
    ],
)
def test_a_value_that_the_sample_missed_widens_its_column(db, usual, odd, shown):
    hide(db, usual, {"a": odd})
    for table in "tv":
        assert [
            row["a"] for row in db.rows(SMALL_SAMPLE, f"SELECT DISTINCT a FROM {table} ORDER BY 1")
        ] == shown
    assert len(db.rows(SMALL_SAMPLE, "SELECT a FROM t")) == 4000


def test_types_come_from_both_ends_and_from_in_between(db):
    db.source.t.insert_many({"_id": n} | ({"middle": 1} if 5000 < n < 15_000 else {}) for n in range(20_000))
    db.source.t.update_one({"_id": 0}, {"$set": {"first": 1}})
    db.source.t.update_one({"_id": 19_999}, {"$set": {"last": 1}})
    assert set(db.types()) == {"_id", "first", "middle", "last"}


def test_a_star_finds_fields_that_the_sample_missed(db):
    hide(db, {"b": 1}, {"rare": 1}, {"a": {"c": 2}}, {"a": 3})
    rows = db.rows("--sample=1", "--unnest=1", "FROM v WHERE _id BETWEEN 2000 AND 2002 ORDER BY _id")
    assert [{name: value for name, value in row.items() if value} for row in rows] == [
        {"_id": 2000, "rare": 1},
        {"_id": 2001, "a": '{"c":2}', "a.c": 2},
        {"_id": 2002, "a": "3"},
    ]
    assert "--sample all" in db.refusal(SMALL_SAMPLE, "SELECT rare FROM v")
    assert db.rows("--sample=all", "SELECT sum(rare) AS n FROM v") == [{"n": 1}]


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    ("usual", "odd", "predicate", "count"),
    [
        (1, "30", "a = 30", 1),
        (1, 2.5, "a > 2 AND a < 3", 1),
        (1, 2.6, "a::BIGINT = 3", 1),
        (1, 2.6, "a = '2.6'", 1),
        (1, 2.6, "a * 5 = 13", 1),
        (1, math.nan, "a > 2", 1),
        (1, Decimal128("0.1"), "a = 0.1", 1),
        (1, 0.1, "a = 0.1", 1),
        ("a", 5, "a = '5'", 1),
        ("a", ["b"], "a < 'a'", 1),
        ("a", ["b"], "a = 'b'", 0),
        (None, datetime.datetime(2026, 1, 5), "a = '2026-01-05'", 1),
        ({"b": 1}, [{"b": 2}], '"a.b" = 2', 0),
    ],
)
def test_the_answer_to_a_filter_does_not_hang_on_the_sample(db, usual, odd, predicate, count, indexed):
    hide(db, usual, {"a": odd})
    if indexed:
        db.source.t.create_index("a")
    for query in [
        "count(*) AS n FROM t WHERE {}",
        "count(_id) AS n FROM (SELECT _id FROM v WHERE {} LIMIT 5)",
    ]:
        assert db.rows(SMALL_SAMPLE, "--unnest=1", "SELECT " + query.format(predicate)) == [{"n": count}]


@pytest.mark.parametrize("sample", [SMALL_SAMPLE, "--sample=all"])
def test_a_query_that_widening_breaks_names_the_document_and_the_fix(db, sample):
    hide(db, 1, {"a": "many"})
    for query in ["SELECT sum(a) FROM t", "SELECT _id FROM t WHERE a <> 30"]:
        message = db.refusal(sample, query)
        assert 'the document with _id 2000 holds "many"' in message
        assert "--type 't.a=bigint'" in message
    assert db.rows(sample, "--type", "t.a=bigint", "SELECT sum(a) AS n FROM t") == [{"n": 3999}]


def test_a_declared_type_acts_as_try_cast(db):
    far = datetime.datetime(2500, 1, 1)
    db.fill([7, "8", 2.75, Int64(2**40), "x", [7], True, {"b": 1}, DatetimeMS(0), far, DatetimeMS(2**62)])

    def values(kind):
        found = db.rows("--type", f" T.A = {kind}", "SELECT _id, a FROM t WHERE a IS NOT NULL ORDER BY 1")
        return {row["_id"]: row["a"] for row in found}

    assert values("integer") == {1: 7, 2: 8, 3: 3}
    assert values("decimal(4,2)") == {1: "7.00", 2: "8.00", 3: "2.75"}
    assert values("boolean") == {7: True}
    assert values("timestamp_ns") == {9: "1970-01-01 00:00:00"}
    assert values("DATE") == {9: "1970-01-01", 10: "2500-01-01"}
    assert len(values("text")) == 11


def test_unnest_goes_as_deep_as_it_is_told(db):
    db.fill([{"b": {"c": {"d": 1}}, "e": 2}])
    assert db.rows("--unnest=1", "FROM t") == [{"_id": 1, "a.b": {"c": {"d": 1}}, "a.e": 2}]
    assert db.rows("--unnest=2", "FROM t") == [{"_id": 1, "a.b.c": {"d": 1}, "a.e": 2}]
    assert db.rows("--type=t.a.b.c.d=double", 'SELECT "a.b.c.d" AS d FROM t WHERE d = 1') == [{"d": 1.0}]


def test_a_catch_all_holds_the_fields_that_are_not_declared(db):
    db.source.t.insert_many(
        [{"_id": 1, "age": 3, "home": {"city": "Delft", "zip": 26}, "x": [1]}, {"_id": 2}]
    )
    options = ["--catch-all=rest", "--type=t.age=bigint", "--type=t.home.city=text"]
    assert db.rows(*options, "FROM t ORDER BY 1") == [
        {"_id": 1, "age": 3, "home.city": "Delft", "rest": {"home": {"zip": 26}, "x": [1]}},
        {"_id": 2, "age": None, "home.city": None, "rest": None},
    ]
    assert db.rows(*options, "SELECT _id FROM t WHERE rest->>'$.home.zip' = '26'") == [{"_id": 1}]


def test_names_that_sql_cannot_tell_apart_and_too_many_fields_lose_nothing(db):
    db.source.t.insert_one({"_id": 0, "a": -1, "A": -2, "": -3} | {f"f{n}": n for n in range(1, 500)})
    (row,) = db.rows("FROM t")
    extra = row.pop("_extra")
    assert (len(row), row["a"]) == (400, -1)
    assert sorted([*row.values(), *extra.values()]) == list(range(-3, 500))


def test_a_large_collection_is_scanned_in_parallel_with_each_document_once(db):
    db.source.t.insert_many({"_id": key, "a": 1} for key in [*range(120_000), "text", None, MaxKey()])
    db.source.t.update_one({"_id": 100_000}, {"$set": {"a": 1.5}})
    rows, reads = db.profile("SELECT sum(a) AS total, count(DISTINCT _id) AS n FROM t WHERE a > 0")
    assert rows == [{"total": 120_003.5, "n": 120_002}]
    assert any("min" in read["command"] for read in reads)
