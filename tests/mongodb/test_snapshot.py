import json

from bson import DatetimeMS

from lab import logwake
from tests.mirror import failing

SNAPSHOT = ("--read", "snapshot")


def test_a_snapshot_needs_no_replica_set(standalone):
    standalone.source.t.insert_many({"_id": i, "v": i} for i in range(30_000))
    standalone.catch_up(*SNAPSHOT)
    standalone.assert_equal()
    standalone.source.t.drop()
    standalone.source.t.insert_many({"_id": i, "v": i % 100} for i in range(50, 200))
    standalone.catch_up(*SNAPSHOT)
    standalone.assert_equal()
    standalone.query("UPDATE t SET v = -1 WHERE _id = 60")
    assert standalone.report("verify", "--repair")["tables"][0]["different"] == 1
    standalone.assert_equal()


def test_views_and_time_series_are_read_as_multisets(mirror):
    mirror.source.t.insert_many([{"_id": 1, "tags": ["a", "a", "b"]}, {"_id": 2, "tags": ["c"]}])
    mirror.source.create_collection("unwound", viewOn="t", pipeline=[{"$unwind": "$tags"}])
    mirror.source.create_collection(
        "bare", viewOn="t", pipeline=[{"$project": {"_id": 0, "one": {"$literal": 1}}}]
    )
    series = mirror.source.create_collection("series", timeseries={"timeField": "at"})
    series.insert_many({"_id": i % 10, "at": DatetimeMS(i)} for i in range(20_000))
    mirror.catch_up(*SNAPSHOT)
    assert mirror.query("SELECT * FROM unwound ORDER BY 2") == [(1, "a"), (1, "a"), (1, "b"), (2, "c")]
    assert mirror.query("SELECT * FROM bare") == [(1,), (1,)]
    assert mirror.count("series") == 20_000
    assert mirror.report("verify")["equal"]

    mirror.source.t.delete_one({"_id": 2})
    mirror.catch_up(*SNAPSHOT)
    assert mirror.query("SELECT * FROM unwound ORDER BY 2") == [(1, "a"), (1, "a"), (1, "b")]
    mirror.query("INSERT INTO unwound VALUES (1, 'a')")
    assert [table["extra"] for table in mirror.report("verify", status=3)["tables"]] == [0, 0, 0, 1]
    assert mirror.report("verify", "--repair")["equal"]
    assert mirror.count("unwound") == 3

    # Following the log passes them over, and leaves their rows.
    mirror.catch_up()
    assert mirror.count("unwound") == 3


def test_a_view_can_be_printed(mirror):
    mirror.source.t.insert_one({"_id": 1, "v": 2})
    mirror.source.create_collection("view", viewOn="t", pipeline=[{"$project": {"_id": 0}}])
    result = logwake.run("run", "--from", mirror.source_url, "--table", "view", *SNAPSHOT)
    line = json.loads(result.stdout)
    assert (line["op"], line["key"], line["after"]) == ("r", None, {"v": 2})


def test_a_filter_needs_no_replica_set(standalone):
    standalone.configure(tables=[{"name": "t", "filter": {"v": 1}}])
    standalone.source.t.insert_many({"_id": i, "v": i} for i in range(3))
    standalone.catch_up(*SNAPSHOT)
    assert standalone.query("SELECT _id FROM t") == [(1,)]


def test_a_collection_that_cannot_be_sampled_is_copied_and_verified_whole(mirror):
    mirror.source.t.insert_many({"_id": i, "v": i} for i in range(30_000))
    with failing(mirror.mongo.client, ["aggregate"], errorCode=28799, namespace=f"{mirror.name}.t"):
        mirror.catch_up(*SNAPSHOT)
        assert mirror.report("verify", *SNAPSHOT)["tables"][0]["compared"] == 30_000
    mirror.assert_equal()
