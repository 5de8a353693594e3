import random
import time
from contextlib import suppress
from types import SimpleNamespace

import pymongo
import pytest

from lab import logwake
from lab.host import wait_until
from lab.mongo import Cluster, parameters
from tests.crashes import kill_often, repeating
from tests.kafka.topics import Capturing
from tests.mongodb.lines import ToFiles
from tests.mongodb.shards import Mover
from tests.pipeline import Pipeline


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), parameters("writePeriodicNoops=false")) as made:
        yield made


@pytest.fixture
def mirror(mirror_of, cluster):
    made = mirror_of(cluster)
    cluster.client.admin.command("enableSharding", made.name, primaryShard="a")
    return made


def shard(mirror, path="k", table="t"):
    """Keys from "m" up lie on the second shard."""
    name, admin = f"{mirror.name}.{table}", mirror.mongo.client.admin
    mirror.source[table].create_index(path)
    admin.command("shardCollection", name, key={path: 1})
    admin.command("split", name, middle={path: "m"})
    admin.command("moveChunk", name, find={path: "m"}, to="b")


def assert_level(mirror, table="t"):
    wanted = [(row["_id"], row.get("k"), row.get("v")) for row in mirror.source[table].find()]
    found = [
        (row["_id"], row.get("k"), row.get("v"))
        for (row,) in mirror.query(f"SELECT to_jsonb({table}) FROM {table}")
    ]
    assert sorted(found, key=repr) == sorted(wanted, key=repr)
    mirror.assert_verified()


def test_equal_ids_on_two_shards_stay_two_rows(mirror, tmp_path):
    shard(mirror)
    files = ToFiles(mirror.source_url, tmp_path, "--mode", "mirror")
    # More than one batch, so that a pair lies across the end of one.
    mirror.source.t.insert_many(
        {"_id": i, "k": k, "v": 0} for i in range(500) for k in "az" if (i, k) != (0, "a")
    )
    for pipeline in (mirror, files):
        pipeline.catch_up()
    assert len(files.lines("t")) == 999
    mirror.source.t.insert_many([{"_id": -1, "k": "a"}, {"_id": -1, "k": "z"}])
    mirror.source.t.update_one({"_id": 1, "k": "z"}, {"$set": {"v": 1}})
    mirror.source.t.delete_one({"_id": 2, "k": "a"})
    for pipeline in (mirror, files):
        pipeline.catch_up()
    assert mirror.query("SELECT _id, _shard_key, v FROM t WHERE _id IN (1, 2) ORDER BY 1, 2") == [
        (1, '{"k":"a"}', 0),
        (1, '{"k":"z"}', 1),
        (2, '{"k":"z"}', 0),
    ]
    assert {"_id": 2, "k": "a", "_deleted": True} in files.lines("t")
    assert_level(mirror)
    files.assert_verified()


def test_a_changed_shard_key_is_a_delete_and_an_insert(mirror, tmp_path):
    shard(mirror, "k.x")
    collection, files = mirror.source.t, ToFiles(mirror.source_url, tmp_path)
    collection.insert_many([{"_id": 1, "k": {"x": "a"}}, {"_id": 2}, {"_id": 3, "k": {"x": "a"}}])
    for pipeline in (mirror, files):
        pipeline.catch_up()
    collection.update_one({"_id": 1, "k.x": "a"}, {"$set": {"k.x": "b"}})
    collection.update_one({"_id": 1, "k.x": "b"}, {"$set": {"k": {"x": "c", "y": 1}}})
    collection.update_one({"_id": 1, "k.x": "c"}, {"$set": {"k.y": 2}})
    collection.replace_one({"_id": 1, "k.x": "c"}, {"k": {"x": "d"}})
    collection.update_one({"_id": 1, "k.x": "d"}, {"$unset": {"k": 1}})
    collection.update_one({"_id": 2, "k.x": None}, {"$set": {"k.x": "e"}})
    collection.update_one({"_id": 3, "k.x": "a"}, {"$set": {"k.x": "z"}})
    for pipeline in (mirror, files):
        assert "resyncing" not in pipeline.catch_up()
    changes = [(op, key["_id"], key["k.x"]) for op, key, _ in files.changes("t")[3:]]
    moves = [
        ("d", "a"),
        ("c", "b"),
        ("d", "b"),
        ("c", "c"),
        ("u", "c"),
        ("d", "c"),
        ("c", "d"),
        ("d", "d"),
        ("c", None),
    ]
    assert changes[:11] == [*((op, 1, x) for op, x in moves), ("d", 2, None), ("c", 2, "e")]
    assert set(changes[11:]) == {("d", 3, "a"), ("c", 3, "z")}
    assert_level(mirror)
    files.assert_verified()


def test_orphaned_documents_are_no_rows(mirror, cluster):
    mirror.source.t.insert_many({"_id": i, "k": k, "v": 0} for i, k in enumerate("az" * 10))
    donor = cluster.shards[0].client
    donor.admin.command("configureFailPoint", "suspendRangeDeletion", mode="alwaysOn")
    try:
        shard(mirror)
        mirror.source.t.delete_one({"_id": 1, "k": "z"})
        assert donor[mirror.name].t.count_documents({"k": "z"}) == 10
        mirror.catch_up()
        mirror.source.t.update_many({}, {"$inc": {"v": 1}})
    finally:
        donor.admin.command("configureFailPoint", "suspendRangeDeletion", mode="off")
    with mirror.running() as running:
        running.wait_until(lambda: not donor[mirror.name].t.count_documents({"k": "z"}), "the cleanup")
    mirror.catch_up()
    assert mirror.count("t") == 19
    assert_level(mirror)


@pytest.mark.long
def test_a_collection_that_is_sharded_resharded_or_moved_later_stays_level(mirror, cluster):
    admin, name = cluster.client.admin, f"{mirror.name}.t"
    for table in ("t", "plain"):
        mirror.source[table].insert_many({"_id": i, "k": k, "v": i} for i, k in enumerate("az" * 10))
    mirror.catch_up()
    steps = [
        lambda: (shard(mirror), mirror.source.t.insert_one({"_id": 0, "k": "y", "v": -1})),
        lambda: (
            mirror.source.t.create_index(["k", "v"]),
            admin.command("refineCollectionShardKey", name, key={"k": 1, "v": 1}),
            mirror.source.t.delete_one({"_id": 0, "k": "y"}),
        ),
        lambda: admin.command("reshardCollection", name, key={"v": 1}, numInitialChunks=2),
        lambda: admin.command("movePrimary", mirror.name, to="b"),
    ]
    for turn, step in enumerate(steps, 1):
        mirror.source.plain.update_one({"_id": turn}, {"$set": {"v": -1}})
        step()
        mirror.source.t.delete_one({"_id": turn})
        mirror.catch_up()
        assert_level(mirror)
    assert_level(mirror, "plain")


def test_a_sharded_collection_that_is_renamed_into_the_selection_brings_its_key(mirror):
    mirror.configure(tables=["t*"])
    shard(mirror, table="draft")
    mirror.source.draft.insert_many([{"_id": 1, "k": "a"}, {"_id": 1, "k": "z"}])
    mirror.catch_up()
    mirror.source.draft.rename("t")
    mirror.catch_up()
    assert_level(mirror)


def test_without_a_copy_a_new_sharded_collection_is_followed(mirror):
    mirror.configure(source={"copy": False})
    mirror.catch_up()
    shard(mirror)
    mirror.source.t.insert_many([{"_id": 1, "k": "a"}, {"_id": 1, "k": "z"}])
    mirror.catch_up()
    assert_level(mirror)


def test_options_keep_the_shard_key_and_cannot_exclude_it(mirror):
    shard(mirror)
    mirror.source.t.insert_many([{"_id": 1, "k": "a", "v": 1, "w": 1}, {"_id": 1, "k": "z", "v": 2, "w": 1}])
    mirror.configure(tables=[{"name": "t", "exclude": ["k"]}])
    assert "shard key" in mirror.refusal()
    for options in ({"columns": ["v"]}, {"projection": {"v": 1}, "filter": {"w": 1}}):
        mirror.configure(tables=[{"name": "t"} | options])
        mirror.catch_up()
        mirror.source.t.replace_one({"_id": 1, "k": "z"}, {"k": "z", "v": len(options), "w": 1})
        mirror.catch_up()
        assert_level(mirror)
        assert "w" not in mirror.types("t")


def test_an_idle_shard_does_not_hold_up_the_others_changes(mirror):
    """The shards of this cluster log nothing of their own accord."""
    shard(mirror)
    with mirror.running() as running:
        for key in range(1, 4):
            mirror.source.t.insert_one({"_id": key, "k": "a"})
            running.wait_until(lambda key=key: mirror.count("t") == key, "the insert")


def test_one_shard_alone_is_refused(mirror, cluster):
    mirror.source_url = cluster.shards[0].url(mirror.name)
    assert "one shard of a cluster" in mirror.refusal()


def test_a_mongodb_mirror_has_one_document_after_a_key_change_and_refuses_twins(mirror, mongo, tmp_path):
    shard(mirror)
    copy = Pipeline(mirror.source_url, mongo.url(mirror.name), tmp_path / "copy.json")
    target = mongo.client[mirror.name].t
    copy.catch_up()
    mirror.source.t.insert_one({"_id": 1, "k": "a"})
    mirror.source.t.update_one({"_id": 1, "k": "a"}, {"$set": {"k": "z"}})
    copy.catch_up()
    assert list(target.find()) == [{"_id": 1, "k": "z"}]
    mirror.source.t.insert_one({"_id": 1, "k": "b"})
    assert "two shards have a document with the _id 1" in copy.paused()
    mirror.source.t.delete_one({"_id": 1, "k": "b"})
    copy.catch_up()
    assert list(target.find()) == [{"_id": 1, "k": "z"}]
    copy.assert_verified()


@pytest.mark.long
def test_a_debezium_mirror_refuses_twins(mirror, broker, tmp_path):
    shard(mirror)
    topics = Pipeline(mirror.source_url, broker.url, tmp_path / "topics.json", "--mode", "mirror")
    mirror.source.t.insert_one({"_id": 1, "k": "z"})
    topics.catch_up()
    mirror.source.t.insert_one({"_id": 1, "k": "b"})
    assert "two shards have a document with the _id 1" in topics.refusal()
    mirror.source.t.delete_one({"_id": 1, "k": "b"})
    topics.catch_up()
    topics.assert_verified()


def test_an_excluded_shard_key_reaches_no_topic(mirror, broker, tmp_path):
    shard(mirror)
    topics = Capturing(mirror.source_url, broker, tmp_path, mirror.name, "--mode", "mirror")
    tables = [{"name": "t", "exclude": ["k"]}]
    mirror.source.t.insert_one({"_id": 1, "k": "secret"})
    topics.configure(sink={"format": "json"}, tables=tables)
    assert "shard key" in topics.refusal()
    topics.configure(tables=tables)
    topics.catch_up()
    mirror.source.t.insert_one({"_id": 2, "k": "secret"})
    mirror.source.t.update_one({"_id": 2, "k": "secret"}, {"$set": {"k": "a secret"}})
    mirror.source.t.delete_one({"_id": 1, "k": "secret"})
    topics.catch_up()
    assert len(topics.compacted(f"{mirror.name}.t")) == 1
    assert "secret" not in repr(topics.records(f"{mirror.name}.t"))


def test_a_cluster_is_a_sink_too(mirror_of, mongo, cluster, tmp_path):
    source = mirror_of(mongo)
    cluster.client.admin.command("shardCollection", f"{source.name}.t", key={"k": "hashed"})
    copy = Pipeline(source.source_url, cluster.url(source.name), tmp_path / "copy.json")
    source.source.t.insert_many({"_id": i, "k": i} for i in range(100))
    copy.catch_up()
    source.source.t.update_many({"_id": {"$lt": 50}}, {"$inc": {"k": 1000}})
    source.source.t.delete_many({"_id": {"$gt": 90}})
    copy.catch_up()
    assert list(cluster.client[source.name].t.find(sort={"_id": 1})) == list(source.source.t.find())
    copy.assert_verified()
    result = logwake.run("check", "--from", cluster.url(source.name), "--to", cluster.url(source.name))
    assert "both read and written" in result.stderr


@pytest.mark.long
def test_the_mirror_outlasts_kills_while_chunks_and_shard_keys_move(mirror, cluster, postgres):
    shard(mirror)
    keys, size = "abcdefghstuvwxyz", 40_000
    for bound in keys[1:]:
        cluster.client.admin.command("split", f"{mirror.name}.t", middle={"k": bound})
    collection, rng = mirror.source.t, random.Random(1)
    collection.insert_many({"_id": i, "k": rng.choice(keys), "v": 0} for i in range(size))
    mover = Mover(cluster.client, [f"{mirror.name}.t"], lambda rng: {"k": rng.choice(keys)})
    done = []

    def write():
        with suppress(pymongo.errors.PyMongoError):
            found = collection.find_one_and_update({"_id": rng.randrange(size)}, {"$inc": {"v": 1}})
            key = {"_id": found["_id"], "k": found["k"]}
            done.append(collection.update_one(key, {"$set": {"k": rng.choice(keys)}}).modified_count)
        time.sleep(0.002)

    sides = SimpleNamespace(origin=cluster, arguments=mirror.arguments, reconnect=mirror.close)
    with repeating(write), repeating(mover.move_one):
        kill_often(sides, postgres, 30)
        with mirror.running() as running:
            running.wait_until(lambda: mover.moves > 5 and sum(done) > 30, "moves", 180)
    print(f"{mover.moves} chunks and {sum(done)} keys moved")
    mirror.catch_up()
    assert_level(mirror)


def test_a_shard_that_leaves_with_unread_changes_leads_to_a_resync(mirror_of, tmp_path, long):
    if not long:
        pytest.skip("runs with --long")
    with Cluster(tmp_path / "cluster") as cluster:
        mirror, admin = mirror_of(cluster), cluster.client.admin
        admin.command("enableSharding", mirror.name, primaryShard="a")
        shard(mirror)
        mirror.source.t.insert_one({"_id": 1, "k": "a"})
        mirror.catch_up()
        mirror.source.t.insert_one({"_id": 2, "k": "z"})
        wait_until(lambda: admin.command("removeShard", "b")["state"] == "completed", "the shard to go", 200)
        admin.command("flushRouterConfig")
        assert "a shard has left" in mirror.catch_up()
        assert_level(mirror)


def test_changes_pass_a_filter_though_their_database_is_gone(mirror, cluster, tmp_path):
    files = ToFiles(mirror.source_url, tmp_path)
    files.configure(tables=[{"name": "*", "filter": {"v": 1}}])
    files.catch_up()
    mirror.source.t.insert_many([{"_id": 1, "v": 0}, {"_id": 2, "v": 1}])
    cluster.client.drop_database(mirror.name)
    files.catch_up()
    assert [(op, key) for op, key, _ in files.changes("t")] == [("c", {"_id": 2}), ("t", None)]
