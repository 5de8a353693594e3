import datetime
import json
import random
import struct
import uuid
from decimal import Decimal

import pytest
from bson import Binary, Code, DatetimeMS, Decimal128, Int64, MinKey, ObjectId, Regex, Timestamp
from bson.raw_bson import RawBSONDocument

from lab import oracle


def raw_document(elements):
    body = b"\x10_id\0\1\0\0\0" + elements + b"\0"
    return RawBSONDocument(struct.pack("<i", len(body) + 4) + body)


def test_each_bson_type_gets_its_column_type(mirror):
    values = {
        "text": [ObjectId(), "s", None, Regex("a", "i"), Timestamp(1, 2), Code("f()"), MinKey()],
        "bigint": [1, Int64(2**62 + 1)],
        "double precision": [1.5, float("nan"), float("inf"), -0.0],
        "numeric": [Decimal128("1.50"), Decimal128("NaN")],
        "boolean": [True],
        "timestamp with time zone": [datetime.datetime(2026, 1, 5), DatetimeMS(253_402_300_800_000)],
        "bytea": [bytes(range(256))],
        "uuid": [Binary.from_uuid(uuid.uuid4())],
        "jsonb": [{"d": DatetimeMS(253_402_300_800_000), "x": float("nan"), "z": -0.0, "f": 1.0}, [1, "a"]],
    }
    fields = {f"{kind} {i}": (kind, value) for kind, some in values.items() for i, value in enumerate(some)}
    mirror.source.t.insert_one({name: value for name, (_, value) in fields.items()})
    mirror.catch_up()
    assert mirror.types("t") == {"_id": "text"} | {name: kind for name, (kind, _) in fields.items()}
    mirror.assert_equal()


@pytest.mark.parametrize(
    ("first", "second", "widened"),
    [
        (1, 2.5, "double precision"),
        (Int64(2**53 + 1), 2.5, "numeric"),
        (0.1, Int64(2**53 + 1), "numeric"),
        (1, Decimal128("2.50"), "numeric"),
        ([1], "x", "text"),
        (None, 1, "bigint"),
        (True, 1, "text"),
    ],
)
def test_a_column_widens_to_hold_every_value(mirror, first, second, widened):
    for key, value in enumerate([first, second]):
        mirror.source.t.insert_one({"_id": key, "v": value})
        mirror.catch_up()
    assert mirror.types("t")["v"] == widened
    mirror.assert_equal()


def random_double(rng):
    return rng.choice(
        [struct.unpack("<d", rng.randbytes(8))[0], rng.uniform(-1e3, 1e3), 10.0 ** rng.randint(-30, 30)]
    )


def random_text(rng):
    return "".join(rng.choices('ab"\\\n\t\x01\x7fé€𝄞 ', k=rng.randrange(6)))


def random_container(rng):
    members = [rng.choice(MAKERS)(rng) for _ in range(rng.randrange(4))]
    return members if rng.random() < 0.3 else {random_text(rng): member for member in members}


MAKERS = [
    lambda rng: rng.randint(-1000, 1000),
    lambda rng: Int64(rng.randint(-(2**63), 2**63 - 1) >> rng.randrange(20)),
    random_double,
    lambda rng: rng.choice([0.0, -0.0, 5e-324, 1e23, 2.0**53, float("inf"), float("-inf"), float("nan")]),
    lambda rng: Decimal128(Decimal(rng.randint(-(10**20), 10**20)).scaleb(rng.randint(-40, 40))),
    lambda rng: rng.random() < 0.5,
    lambda rng: DatetimeMS(rng.randint(-(2**63), 2**63 - 1) >> rng.randrange(8, 30)),
    lambda rng: Binary(rng.randbytes(rng.choice([0, 5, 100])), rng.choice([0, 0, 0x80])),
    lambda rng: Binary(rng.randbytes(16), 4),
    lambda rng: rng.choice([None, Regex("a.b", "im"), Timestamp(3, 4), ObjectId(rng.randbytes(12)), "a\0b"]),
    random_text,
    random_container,
]


@pytest.mark.parametrize("seed", range(20))
def test_a_value_has_one_spelling_whether_written_directly_or_widened_later(mirror, seed, long):
    if seed > 1 and not long:
        pytest.skip("runs with --long")
    rng = random.Random(seed)
    routes = [[first, rng.choice(MAKERS[:5]), rng.choice(MAKERS), rng.choice(MAKERS)] for first in MAKERS * 5]
    documents = []
    for stage in range(4):
        fresh = [
            {"_id": stage * 100 + row} | {f"f{i}": route[stage](rng) for i, route in enumerate(routes)}
            for row in range(40)
        ]
        documents += fresh
        mirror.source.widened.insert_many(fresh)
        mirror.catch_up()
        mirror.assert_equal()
    mirror.source.at_once.insert_many(documents)
    mirror.catch_up()

    def contents(table):
        return sorted(oracle.read_rows(mirror.sink, mirror.name, table), key=lambda row: row["_id"])

    assert mirror.types("widened") == mirror.types("at_once")
    assert json.dumps(contents("widened"), default=repr, sort_keys=True) == json.dumps(
        contents("at_once"), default=repr, sort_keys=True
    )


def test_nul_becomes_a_replacement_character_beside_the_exact_value(mirror):
    mirror.source.t.insert_one({"_id": 1, "s": "a\0b", "j": {"k": "a\0b"}})
    assert "2 values went to __raw columns" in mirror.catch_up()
    assert mirror.query("SELECT s, s__raw, j, j__raw FROM t") == [
        ("a\ufffdb", r'"a\u0000b"', {"k": "a\ufffdb"}, r'{"k":"a\u0000b"}')
    ]
    mirror.source.t.update_one({}, {"$set": {"s": "clean"}})
    mirror.catch_up()
    assert mirror.query("SELECT s, s__raw FROM t") == [("clean", None)]


def test_a_date_beyond_the_column_is_null_there_and_exact_beside_it(mirror):
    mirror.source.t.insert_one({"_id": 1, "at": DatetimeMS(9_404_918_380_800_000)})
    mirror.catch_up()
    assert mirror.query("SELECT at, at__raw FROM t") == [
        (None, '{"$date":{"$numberLong":"9404918380800000"}}')
    ]


def test_bytes_that_are_not_utf8_and_repeated_names_leave_a_trace(mirror):
    twice = b"\x10n\0\1\0\0\0\x10n\0\2\0\0\0"
    nested = struct.pack("<i", len(twice) + 5) + twice + b"\0"
    mirror.source.t.insert_one(
        raw_document(b"\x02s\0\3\0\0\0a\xff\0\x03j\0" + nested + twice + b"\x08\xfe\0\1")
    )
    mirror.catch_up()
    assert mirror.query("SELECT s, s__raw, j, j__raw, n, _extra, _extra__raw FROM t") == [
        (
            "a\ufffd",
            r'"a\udcff"',
            {"n": 2},
            '{"n":1,"n":2}',
            1,
            {"n": 2, "\ufffd": True},
            r'{"n":2,"\udcfe":true}',
        )
    ]


def test_fields_past_the_400th_go_into_extra(mirror):
    mirror.source.t.insert_one({"_id": 1} | {f"f{i}": i for i in range(2, 451)})
    mirror.catch_up()
    assert len(mirror.types("t")) == 401
    assert mirror.query("SELECT f400, _extra FROM t") == [(400, {f"f{i}": i for i in range(401, 451)})]


@pytest.mark.parametrize("value", ["x" * 23, ["abcdefghijklm"], [1]], ids=["text", "json", "short json"])
def test_a_row_too_wide_for_a_page_overflows_into_extra(mirror, value):
    fields = {f"f{i}": value for i in range(399)}
    mirror.source.t.insert_one({"_id": 1} | fields)
    mirror.catch_up()
    [(row,)] = mirror.query("SELECT jsonb_strip_nulls(to_jsonb(t)) FROM t")
    extra = row.pop("_extra")
    assert len(row) > 300
    assert row | extra == {"_id": 1} | fields


def test_any_field_name_is_just_a_name(mirror):
    kept = [
        'say "hi"',
        "a.b",
        "it's",
        "x; DROP TABLE t; --",
        "Name",
        "name",
        "%s {} $1",
        "back\\slash",
        "é" * 31,
    ]
    respelled = ["n" * 200, "n" * 199 + "m", "é" * 40, "", "xmin", "ctid", "_extra", "_id_type", "name__raw"]
    mirror.source.t.insert_one({"_id": -1} | {name: i for i, name in enumerate(kept + respelled)})
    mirror.catch_up()
    columns = list(mirror.types("t"))
    mirror.source.t.insert_one({"_id": -2, "name": "\0"} | {name: str(i) for i, name in enumerate(respelled)})
    mirror.catch_up()
    assert columns[1 : 1 + len(kept)] == kept
    assert list(mirror.types("t")) == [*columns, "name__raw"]
    [row] = mirror.query("SELECT * FROM t WHERE _id = -1")
    assert [str(cell) for cell in row[1:-1]] == [str(i) for i in range(len(kept + respelled))]


def test_any_collection_name_is_just_a_name(mirror):
    names = ["we\"ird; 'x", "t", "t_pkey", "T", "_t", "c" * 100, "c" * 101, "excluded", "target"]
    for key in (1, 2):
        for name in names:
            mirror.source[name].insert_one({"_id": key, "v": name})
        mirror.catch_up()
    contents = [oracle.read_rows(mirror.sink, mirror.name, table) for table in mirror.tables()]
    assert sorted(row["v"] for rows in contents for row in rows) == sorted(names * 2)
