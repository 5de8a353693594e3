import datetime
import random
import uuid

import pytest
from bson import Binary, DatetimeMS, Decimal128, Int64, MaxKey, MinKey, ObjectId, Timestamp

from tests.mirror import failing

CASE_BLIND = {"locale": "en", "strength": 2}
CLUSTERED = {"key": {"_id": 1}, "unique": True}


def mixed_ids(count):
    rng = random.Random(1)
    makers = [
        lambda i: i,
        lambda i: i + 0.5,
        lambda i: f"{rng.choice('aBcD')}{i}",
        lambda i: ObjectId(f"{i:024x}"),
        lambda i: {"part": rng.choice("xY"), "n": i},
        lambda i: Binary(i.to_bytes(16), 4),
        DatetimeMS,
    ]
    return [MinKey(), MaxKey(), None, True, *(makers[i % len(makers)](i) for i in range(count))]


@pytest.mark.parametrize(
    "options",
    [{}, {"collation": CASE_BLIND}, {"clusteredIndex": CLUSTERED}, {"capped": True, "size": 1 << 26}],
    ids=["plain", "collated", "clustered", "capped"],
)
def test_chunks_and_pages_cross_every_type_of_id(mirror, options):
    # The shortest interval ends each scan after one piece, so that every page starts from a stored cursor.
    mirror.configure(sink={"commit_interval": "1ms"})
    mirror.source.create_collection("t", **options).insert_many({"_id": key} for key in mixed_ids(20_000))
    assert "copied 20004 rows" in mirror.catch_up()
    assert len(mirror.query("SELECT FROM _logwake.progress WHERE key LIKE '%chunk%'")) > 1
    mirror.assert_equal()


def test_a_drop_during_the_copy_leaves_the_table_empty(mirror):
    mirror.source.t.insert_many({"_id": i} for i in range(60_000))
    with (
        failing(mirror.mongo.client, ["getMore"], blockConnection=True, blockTimeMS=200),
        mirror.running() as running,
    ):
        running.wait_until(lambda: mirror.count("t"), "the first piece")
        mirror.source.t.drop()
        running.wait_for_log("emptied")
    mirror.catch_up()
    assert mirror.count("t") == 0


def test_a_rename_during_the_copy_does_not_mix_two_collections(mirror):
    mirror.source.t.insert_many({"_id": i, "old": True} for i in range(60_000))
    with (
        failing(mirror.mongo.client, ["getMore"], blockConnection=True, blockTimeMS=200),
        mirror.running() as running,
    ):
        running.wait_until(lambda: mirror.count("t"), "the first piece")
        mirror.source.t.rename("u")
        mirror.source.t.insert_many({"_id": i} for i in range(59_990, 60_010))
        running.wait_until(lambda: mirror.count("u") == 60_000, "the copy")
    mirror.catch_up()
    mirror.assert_equal()


def test_the_copy_needs_no_snapshot_history(mirror_of, own_mongo):
    own_mongo.client.admin.command("setParameter", minSnapshotHistoryWindowInSeconds=0)
    mirror = mirror_of(own_mongo)
    mirror.source.t.insert_many({"_id": i, "v": 0} for i in range(40_000))
    with (
        failing(own_mongo.client, ["getMore"], blockConnection=True, blockTimeMS=300),
        mirror.running() as running,
    ):
        while "copied" not in running.log:
            mirror.source.t.update_one({"_id": random.randrange(40_000)}, {"$inc": {"v": 1}})
    mirror.catch_up()
    mirror.assert_equal()


def test_a_signal_stops_it_while_the_server_does_not_answer(mirror):
    mirror.source.t.insert_many({"_id": i} for i in range(1000))
    with (
        failing(mirror.mongo.client, ["getMore"], blockConnection=True, blockTimeMS=10_000),
        mirror.running() as running,
    ):
        running.wait_until(lambda: mirror.count("t"), "the first piece")
        running.process.terminate()
        assert running.process.wait(6) == 0
    mirror.catch_up()
    mirror.assert_equal()


AWKWARD_IDS = [
    1,
    "1",
    0.1,
    Decimal128("0.1"),
    Int64(2**53 + 1),
    float(2**53),
    float("nan"),
    float("-inf"),
    Decimal128("1E+6000"),
    None,
    "null",
    "",
    True,
    "true",
    "507f1f77bcf86cd799439011",
    ObjectId("507f1f77bcf86cd799439011"),
    {"a": 1, "b": 2},
    {"b": 2, "a": 1},
    {"a": 0.1},
    {"a": Decimal128("0.1")},
    {"a": [datetime.datetime(1969, 1, 1), "\0"]},
    b"bytes",
    Binary(b"bytes", 0x80),
    Binary(b"bytes", 2),
    Binary.from_uuid(uuid.UUID(int=7)),
    "a\0b",
    "a\ufffdb",
    random.Random(1).randbytes(3000).hex(),
    random.Random(1).randbytes(3000).hex() + "!",
    DatetimeMS(-1),
    DatetimeMS(2**62),
    Timestamp(5, 6),
    MinKey(),
    MaxKey(),
]


def surviving(mirror):
    return sorted(n for (n,) in mirror.query("SELECT n FROM t"))


@pytest.mark.parametrize("order", [1, -1], ids=["forward", "backward"])
def test_different_ids_never_share_a_row_however_the_key_has_widened(mirror, order):
    numbered = list(enumerate(AWKWARD_IDS))[::order]
    numbered.sort(key=lambda entry: not isinstance(entry[1], float) if order == 1 else 0)
    with mirror.running() as running:
        for count, (n, key) in enumerate(numbered, 1):
            mirror.source.t.insert_one({"_id": key, "n": -1 - n})
            running.wait_until(lambda: mirror.count("t") == count, f"the row for {key!r:.50}")  # noqa: B023
    for n, key in numbered:
        mirror.source.t.update_one({"_id": key}, {"$set": {"n": n}})
    mirror.catch_up()
    assert surviving(mirror) == list(range(len(AWKWARD_IDS)))
    for key in AWKWARD_IDS[::2]:
        mirror.source.t.delete_one({"_id": key})
    mirror.catch_up()
    assert surviving(mirror) == list(range(1, len(AWKWARD_IDS), 2))


@pytest.mark.parametrize(
    "ids",
    [
        AWKWARD_IDS,
        [1, 2],
        [0.1, 0.2],
        [Decimal128("-1.50"), Decimal128("1E-30"), 10**5, 0.1],
        [DatetimeMS(-5), DatetimeMS(5)],
        [b"a", b"b"],
        [Binary(b"a", 3), Binary(b"b", 3)],
        [Binary(bytes(16), 4), Binary(b"1" * 16, 4)],
        [False, True],
    ],
    ids=["mixed", "integer", "double", "decimal", "date", "bytes", "subtype", "uuid", "boolean"],
)
def test_a_resync_removes_only_the_rows_that_are_gone(mirror, ids):
    mirror.source.t.insert_many({"_id": key, "n": n} for n, key in enumerate(ids))
    mirror.catch_up()
    mirror.query("CREATE TABLE removed (n bigint)")
    mirror.query(f"""CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
                     AS 'BEGIN INSERT INTO {mirror.name}.removed VALUES (OLD.n); RETURN OLD; END'""")
    mirror.query("CREATE TRIGGER note AFTER DELETE ON t FOR EACH ROW EXECUTE FUNCTION note()")
    mirror.query("ALTER TABLE t ENABLE ALWAYS TRIGGER note")
    assert mirror.attempt("verify").returncode == 0
    mirror.source.t.delete_one({"_id": ids[0]})
    mirror.catch_up("--table", "!t")
    assert "resyncing" in mirror.catch_up()
    assert mirror.query("SELECT n FROM removed") == [(0,)]
    assert surviving(mirror) == list(range(1, len(ids)))
