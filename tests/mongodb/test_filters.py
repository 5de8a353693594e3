import json
import random

import pytest
from bson import DatetimeMS

from lab import logwake
from tests.mongodb.lines import ToFiles

IMAGES = {"changeStreamPreAndPostImages": {"enabled": True}}


@pytest.fixture
def files(mirror, tmp_path):
    return ToFiles(mirror.source_url, tmp_path)


@pytest.mark.parametrize("way", ["lookups", "images", "poll", "snapshot"])
def test_a_mirror_holds_what_find_gives(mirror, way):
    query = {"$or": [{"age": {"$gte": 50}}, {"tags": {"$elemMatch": {"$regex": "^a", "$options": ""}}}]}
    projection = {"age": 1, "place": {"city": 1}, "count": {"$size": "$tags"}}
    mirror.configure(tables=[{"name": "t", "filter": query, "projection": projection}])
    collection, rng = (
        mirror.source.create_collection("t", **(IMAGES if way == "images" else {})),
        random.Random(1),
    )

    def fields():
        age = rng.choice([rng.randrange(100), None])
        return {"age": age, "tags": rng.sample("abcdef", 1), "place": {"city": "x", "secret": 1}, "secret": 1}

    collection.insert_many({"_id": i} | fields() for i in range(60))
    for _ in range(3):
        mirror.catch_up("--read", way if way in ("poll", "snapshot") else "log")
        wanted = list(collection.find(query, projection, sort={"_id": 1}))
        assert 10 < len(wanted) < 50
        assert [row for (row,) in mirror.query("SELECT to_jsonb(t) FROM t ORDER BY _id")] == wanted
        mirror.assert_verified()
        for key in rng.choices(range(70), k=80):
            rng.choice(
                [
                    lambda key: collection.update_one({"_id": key}, {"$set": fields()}),
                    lambda key: collection.replace_one({"_id": key}, fields(), upsert=True),
                    lambda key: collection.update_one({"_id": key}, {"$set": {"age": rng.randrange(100)}}),
                    lambda key: collection.delete_one({"_id": key % 10}),
                ]
            )(key)


def test_the_stream_is_filtered_under_the_collation_that_the_copy_used(mirror):
    mirror.configure(tables=[{"name": "t", "filter": {"name": "ann"}}])
    collection = mirror.source.create_collection("t", collation={"locale": "en", "strength": 2})
    collection.insert_many([{"_id": 1, "name": "ANN"}, {"_id": 2, "name": "bob"}])
    mirror.catch_up()
    collection.insert_many([{"_id": 3, "name": "Ann"}, {"_id": 4, "name": "bob"}])
    collection.rename("gone")
    mirror.source.gone.rename("t")
    mirror.catch_up()
    collection.insert_one({"_id": 5, "name": "aNN"})
    mirror.catch_up()
    assert mirror.query("SELECT _id FROM t ORDER BY 1") == [(1,), (3,), (5,)]


def test_a_changelog_tells_entering_and_leaving_and_nothing_that_is_projected_away(mirror, files):
    files.configure(tables=[{"name": "t", "filter": {"v": {"$gt": 0}}, "projection": {"secret": 0}}])
    collection = mirror.source.create_collection("t", **IMAGES)
    files.catch_up()
    collection.insert_one({"_id": 1, "v": 0, "secret": "s"})
    for value in (1, 2, 0, -1):
        collection.update_one({}, {"$set": {"v": value, "secret": f"s{value}"}})
    files.catch_up()
    collection.insert_many([{"_id": 2, "v": 0}, {"_id": 3, "v": 1, "secret": "s"}])
    collection.drop()
    files.catch_up()
    assert [(op, after) for op, _, after in files.changes("t")] == [
        ("c", {"_id": 1, "v": 1}),
        ("u", {"_id": 1, "v": 2}),
        ("d", None),
        ("c", {"_id": 3, "v": 1}),
        ("t", None),
    ]
    assert "secret" not in json.dumps(files.lines("t"))


def test_a_changed_filter_resyncs_and_where_sees_the_projected_document(mirror):
    mirror.source.t.insert_many({"_id": i, "v": i} for i in range(10))
    for options, keys in [
        ({"filter": {"v": {"$lt": 3}}}, [0, 1, 2]),
        ({"filter": {"v": {"$gt": 7}}}, [8, 9]),
        ({"filter": {"v": {"$type": "int", "$lt": 1}, "_id": {"$type": 16}}}, [0]),
        ({"filter": {"v": {"$not": {"$regex": "a", "$options": "i"}, "$mod": [5, 0]}}}, [0, 5]),
        ({"filter": {"v": {"$ne": 1, "$regex": "a"}}}, []),
        ({"projection": {"v": {"$multiply": ["$v", -1]}}, "where": "v < -7"}, [8, 9]),
    ]:
        mirror.configure(tables=[{"name": "t"} | options])
        mirror.catch_up()
        assert [key for (key,) in mirror.query("SELECT _id FROM t ORDER BY 1")] == keys


ADULT_INSERTS = [
    {"$match": {"operationType": "insert", "fullDocument.age": {"$gt": 10}}},
    {"$project": {"fullDocument.age": 1}},
]


def test_a_pipeline_picks_and_reshapes_events_and_the_copy_alike(mirror, files):
    mirror.source.t.insert_many([{"_id": 1, "age": 5}, {"_id": 2, "age": 20, "secret": 1}])
    for pipeline in (files, mirror):
        pipeline.configure(source={"pipeline": ADULT_INSERTS}, sink={"mode": "changelog"})
        pipeline.catch_up()
    for table in ("t", "later"):
        mirror.source[table].insert_many([{"_id": 3, "age": 6}, {"_id": 4, "age": 30, "secret": 1}])
    mirror.source.t.update_one({"_id": 2}, {"$set": {"age": 21}})
    mirror.source.t.delete_one({"_id": 4})
    for pipeline in (files, mirror):
        pipeline.catch_up()
    assert files.changes("t") == [("r", {"_id": 2}, {"age": 20}), ("c", {"_id": 4}, {"age": 30})]
    assert files.changes("later") == [("c", {"_id": 4}, {"age": 30})]
    assert mirror.query("SELECT _op, _id, age FROM t ORDER BY _seq") == [("r", 2, 20), ("c", 4, 30)]

    # A command that is not given the file still keeps to the stages.
    files.configure()
    assert "source.pipeline leaves out changes" in files.attempt("verify").stderr
    assert files.attempt("resync", "t").returncode == 0
    assert files.changes("t")[2:] == [("t", None, None), ("r", {"_id": 2}, {"age": 21})]


def test_stages_spare_other_events_and_what_they_remove_shows_nowhere(mirror, files):
    count = {"$set": {"fullDocument": {"count": {"$size": "$fullDocument.tags"}}}}
    stages = [{"$match": {"fullDocument.name": "ann"}}, count, {"$unset": "fullDocument.secret"}]
    files.configure(source={"pipeline": stages})
    collection = mirror.source.create_collection("t", collation={"locale": "en", "strength": 2}, **IMAGES)
    for key in (1, 3):
        collection.insert_many(
            {"_id": key + i, "name": name, "tags": []} for i, name in enumerate(["ann", "ANN"])
        )
        collection.create_index(f"field{key}")
        files.catch_up()
    for secret in "ab":
        collection.update_one({"_id": 1}, {"$set": {"secret": secret}})
    files.catch_up()
    assert [(op, key["_id"], after["count"]) for op, key, after in files.changes("t")] == [
        ("r", 1, 0),
        ("c", 3, 0),
        ("u", 1, 0),
        ("u", 1, 0),
    ]
    assert "secret" not in json.dumps(files.lines("t"))


def test_a_pipeline_sees_updated_documents_and_what_it_removes_is_not_fetched_again(mirror, files):
    stages = [
        {"$match": {"fullDocument.age": {"$gt": 10}}},
        {"$unset": ["fullDocument", "updateDescription"]},
    ]
    files.configure(source={"pipeline": stages, "copy": False})
    mirror.source.t.insert_many([{"_id": 1, "age": 5}, {"_id": 2, "age": 20}])
    files.catch_up()
    mirror.source.t.update_many({}, {"$set": {"secret": 1}})
    files.catch_up()
    assert files.changes("t") == [("u", {"_id": 2}, None)]


def printed(mirror, tmp_path, table_options, *more, source=""):
    file = tmp_path / "filter.yml"
    file.write_text(
        f"source:\n  url: {mirror.source_url}\n{source}tables:\n  - name: t\n    {table_options}\n"
    )
    return logwake.run("run", "-c", str(file), "--read", "snapshot", *more)


def test_yaml_and_extended_json_give_the_same_batch_read(mirror, tmp_path):
    early, late = DatetimeMS(0), DatetimeMS(10**12)
    mirror.source.t.insert_many(
        [{"at": late, "zip": "007", "on": True, "v": 1}, {"at": early, "zip": "007"}, {"at": late, "zip": 7}]
    )
    as_json = '{"at": {"$gt": {"$date": "2000-01-01T00:00:00Z"}}, "zip": "007", "on": true}'
    for spelling in [
        as_json,
        f"'{as_json}'",
        f"|\n      {as_json}",
        "{at: {$gt: {$date: 2000-01-01T00:00:00Z}}, zip: '007', on: True}",
        "\n      at:\n        $gt: {$date: '2000-01-01T00:00:00Z'}\n      zip: 007",
    ]:
        result = printed(
            mirror, tmp_path, f"filter: {spelling}\n    projection: {{_id: 0, v: 1}}", "--mode", "mirror"
        )
        assert result.stdout == '{"v":1}\n', result.stderr


@pytest.mark.parametrize(
    ("options", "source", "message"),
    [
        ("filter: {v: {$gte:1}}", "", "put a space after the colon"),
        ("filter: {_id: 'ObjectId(\"659200800000000000000007\")'}", "", "shell's notation"),
        ("filter: {v: {$date: soon}}", "", "is not what MongoDB takes"),
        ("filter: {v: {$gt: 1}, v: {$lt: 5}}", "", "has 'v' twice"),
        ("filter: [1]", "", "is not what MongoDB takes"),
        ("filter: {v: {$nearly: 1}}", "", "unknown operator"),
        ("projection: {v: {$slice: 1}}", "", "as $match and $project take them"),
        ("projection: {_id: $v}", "", "which is in its key"),
        ("projection: {_id: 0}", "", "take it out of projection:"),
        ("filter: {}", "  pipeline: [{$match: {}}]\n", "one or the other"),
        ("as: u", "  pipeline: [{$replaceWith: $fullDocument}]\n", "leaves no change"),
        ("as: u", "  pipeline: [{$match: {}, $unset: a}]\n", "is not one stage"),
        ("as: u", "  pipeline: [{$match: {}}]\nsink: {mode: mirror}\n", "no mirror could be kept"),
    ],
)
def test_a_slip_is_named(mirror, tmp_path, options, source, message):
    mirror.source.t.insert_one({})
    result = printed(mirror, tmp_path, options, source=source)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
