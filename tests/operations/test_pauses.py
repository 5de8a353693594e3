"""What a person on call sees of a paused table, and what ends its pause."""

import json
import re
import signal
from pathlib import Path

import pytest

from lab import logwake
from lab.postgres import LOGICAL, Postgres
from tests.kafka.topics import Capturing
from tests.mongodb_sink.conftest import Copy
from tests.monitor.endpoint import LISTEN, Endpoint

CONSTRAIN = "ALTER TABLE t ADD CONSTRAINT small CHECK (v < 100)"


def await_in_sync(capture, running, table="t"):
    running.wait_until(lambda: not capture.pause_of(table) and capture.is_equal(f"public.{table}"), table)


def assert_others_go_on(capture, running):
    capture.run("UPDATE u SET v = v + 1")
    await_in_sync(capture, running, "u")


def test_a_mirror_resumes_once_the_row_is_corrected_and_keeps_no_log(two):
    two.sink.execute(CONSTRAIN)
    with two.running(*LISTEN, "--log-format", "json") as running:
        two.run("INSERT INTO t VALUES (7, 4242)")
        pause = two.await_pause(running)
        assert_others_go_on(two, running)
        assert len(two.slots()) == 1

        endpoint = Endpoint(running)
        running.wait_until(
            lambda: endpoint.metric("table_error", table="public.t", cause=pause["cause"]), "the metric"
        )
        assert endpoint.tables()["t"]["phase"] == "paused"
        assert endpoint.get("/readyz")[0] == 200
        line = next(line for line in map(json.loads, running.log.splitlines()) if line["level"] == "error")
        assert (line["pipeline"], line["table"]) == (two.name, "public.t")
        assert "7" in line["key"]
        assert "4242" not in line["message"] + pause["cause"]
        assert two.attempt("verify").returncode == 4

        two.run("UPDATE t SET v = 7 WHERE id = 7")
        await_in_sync(two, running)
    two.assert_equal("public.t", "public.u")


def test_a_changelog_keeps_its_log_in_a_slot_and_the_fix_works_when_pasted(capture):
    capture.configure(sink={"mode": "changelog"})
    capture.run("CREATE TABLE t (id int PRIMARY KEY, v int)")
    capture.catch_up()
    capture.sink.execute(CONSTRAIN)
    capture.run("INSERT INTO t VALUES (7, 700)", "UPDATE t SET v = 7", "DELETE FROM t")
    capture.paused()
    assert [slot.endswith("_paused") for slot in sorted(capture.slots())] == [False, True]
    assert capture.report("status")["retained_bytes"] > 0
    assert '{"id":7}' in capture.pause_of()["cause"]
    assert "with the log kept for it" in capture.attempt("status").stdout

    capture.sink.execute(re.search(r"ALTER TABLE [^;]*;", capture.pause_of()["fix"])[0])
    capture.catch_up()
    assert capture.in_sink("SELECT _op, v FROM t ORDER BY _seq") == [("c", 700), ("u", 7), ("d", None)]
    assert len(capture.slots()) == 1


def test_drop_also_removes_the_slot_of_paused_tables(capture):
    capture.configure(sink={"mode": "changelog"})
    capture.run("CREATE TABLE t (id int PRIMARY KEY, v int)")
    capture.catch_up()
    capture.sink.execute(CONSTRAIN)
    capture.run("INSERT INTO t VALUES (7, 700)")
    capture.paused()
    assert capture.attempt("drop").returncode == 0
    assert capture.slots() == []


def test_with_stop_the_process_ends_and_its_cause_is_stored(two):
    two.configure(on_table_error="stop")
    two.sink.execute(CONSTRAIN)
    two.run("INSERT INTO t VALUES (7, 700)")
    assert "small" in two.refusal()
    status = two.report("status")
    assert "small" in status["last_stop"]["cause"]
    assert [table["phase"] for table in status["tables"]] == ["paused", "live"]
    assert "will stop again" in two.attempt("check").stdout

    two.sink.execute("ALTER TABLE t DROP CONSTRAINT small")
    two.catch_up()
    status = two.report("status")
    assert status["last_stop"]["caught_up_since"]
    assert [table["phase"] for table in status["tables"]] == ["live", "live"]


def test_a_view_in_a_schema_of_another_role_is_named(capture):
    role = f"{capture.name}_writer"
    capture.sink.execute(f"CREATE ROLE {role} LOGIN; ALTER DATABASE {capture.name} OWNER TO {role}")
    admin = capture.sink
    capture.sink_url = capture.sink_url.replace("postgres@", f"{role}@")
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(5))",
        "CREATE TABLE u (id int PRIMARY KEY, v int)",
        "INSERT INTO u VALUES (1, 1)",
    )
    capture.catch_up()
    admin.execute("CREATE SCHEMA marts; CREATE VIEW marts.report AS SELECT v FROM t")
    with capture.running() as running:
        capture.run("ALTER TABLE t ALTER v TYPE varchar(45)", "INSERT INTO t VALUES (1, 'longer than five')")
        pause = capture.await_pause(running)
        assert all(name in pause["cause"] for name in ["public.t", '"v"', "marts.report"])
        assert "types:" not in pause["fix"]
        assert_others_go_on(capture, running)
        admin.execute("DROP VIEW marts.report")
        await_in_sync(capture, running)


def test_a_rename_that_would_leak_a_column_pauses_its_table_until_a_reload(two):
    two.run("CREATE TABLE cards (id int PRIMARY KEY, number text)", "INSERT INTO cards VALUES (1, 'secret')")
    two.configure(tables=["*", {"name": "cards", "exclude": ["number"]}])
    two.catch_up()
    with two.running() as running:
        two.run("ALTER TABLE cards RENAME TO wallets")
        running.wait_for_log("would bring in fields that were left out")
        assert_others_go_on(two, running)
        assert "number" not in two.types("public.wallets")
        two.configure(tables=["*", {"name": "wallets", "exclude": ["number"]}])
        running.process.send_signal(signal.SIGHUP)
        running.wait_until(lambda: two.types("public.wallets") and not two.pause_of("wallets"), "the table")
        running.wait_until(lambda: two.in_sink("TABLE wallets") == [(1,)], "its row")


def test_a_changelog_that_finds_no_free_slot_stops_and_loses_nothing(capture_from):
    with Postgres([*LOGICAL, "max_replication_slots=1"]) as server:
        capture = capture_from(server)
        capture.configure(sink={"mode": "changelog"})
        capture.run("CREATE TABLE t (id int PRIMARY KEY, v int)")
        capture.catch_up()
        capture.sink.execute(CONSTRAIN)
        capture.run("INSERT INTO t VALUES (7, 700)")
        assert "max_replication_slots" in capture.refusal()
        capture.sink.execute("ALTER TABLE t DROP CONSTRAINT small")
        capture.catch_up()
        assert capture.in_sink("SELECT _op, v FROM t") == [("c", 700)]


@pytest.mark.parametrize("during", ["copy", "log"])
def test_a_document_that_breaks_a_projection_is_named(mirror, during):
    mirror.configure(tables=[{"name": "t", "projection": {"share": {"$divide": [6, "$parts"]}}}, "u"])
    mirror.source.t.insert_many([{"_id": key, "parts": 2} for key in range(50)])
    mirror.source.u.insert_one({"_id": 1})
    if during == "log":
        mirror.catch_up()
    mirror.source.t.insert_one({"_id": 77, "parts": 0})
    with mirror.running() as running:
        assert "77" in mirror.await_pause(running)["key"]
        mirror.source.u.insert_one({"_id": 2})
        running.wait_until(lambda: mirror.count("u") == 2, "the other table")
        mirror.source.t.update_one({"_id": 77}, {"$set": {"parts": 3}})
        running.wait_until(lambda: not mirror.pause_of() and mirror.count("t") == 51, "the table")
    mirror.assert_verified()


@pytest.mark.parametrize("mode", ["mirror", "changelog"])
def test_mongodb_holds_back_what_a_collection_refuses_of_a_spooled_commit(mongo, tmp_path, mode):
    copy = Copy(mongo, mongo, tmp_path)
    copy.configure(sink={"mode": mode})
    for name in "tu":
        copy.source[name].insert_one({"_id": 0})
    copy.catch_up()
    copy.target.t.create_index("v" if mode == "mirror" else "after.v", name="mine", unique=True, sparse=True)
    with mongo.client.start_session() as session, session.start_transaction():
        copy.source.t.insert_many([{"_id": 1, "v": 1}, {"_id": 2, "v": 1}], session=session)
        copy.source.u.insert_many(
            [{"_id": key, "v": "x" * (1 << 20)} for key in range(1, 41)], session=session
        )
    copy.paused()
    assert copy.target.u.count_documents({}) == 41
    assert (copy.target["_logwake.spool"].count_documents({}) > 0) == (mode == "changelog")

    copy.source.t.insert_one({"_id": 3, "v": 3})
    copy.target.t.drop_index("mine")
    copy.catch_up()
    assert (copy.target.t.count_documents({}), copy.target["_logwake.spool"].count_documents({})) == (4, 0)
    copy.assert_verified()


def test_an_unreadable_record_pauses_its_topic_until_resync_skips_it(two, broker, tmp_path):
    out = Capturing(two.source_url, broker, tmp_path, two.name)
    out.catch_up()
    two.attempt("drop")
    two.sink.execute("DROP TABLE t, u")
    onward = out.onward(two.sink_url)
    with logwake.Running(*onward.arguments("run")) as running:
        running.wait_until(two.is_equal, "the topic")
        producer = broker.producer()
        producer.produce(out.topic(), b"not JSON", b"{}", partition=0)
        producer.flush()
        two.run("INSERT INTO t SELECT n, n FROM generate_series(2, 20) n", "INSERT INTO u VALUES (2, 2)")
        out.catch_up()
        pause = onward.await_pause(running)
        assert f"partition 0 of the topic {out.topic()}" in pause["cause"]
        running.wait_until(lambda: two.is_equal("public.u"), "the other topic")

        assert "logwake resync public.t" in pause["fix"]
        assert onward.attempt("resync", "public.t").returncode == 0
        running.wait_until(lambda: two.is_equal() and not onward.pause_of(), "the topic")


@pytest.mark.parametrize("remedy", ["DELETE FROM t WHERE id = 1", "UPDATE t SET v = 2 WHERE id = 1"])
def test_a_mirror_resumes_once_the_other_row_of_a_clash_is_corrected(two, remedy):
    two.sink.execute("CREATE UNIQUE INDEX ON t (v)")
    with two.running() as running:
        two.run("INSERT INTO t VALUES (7, 1)")
        two.await_pause(running)
        two.run(remedy)
        await_in_sync(two, running)


def test_a_full_standard_output_ends_the_run_and_pauses_nothing(two):
    with (
        Path("/dev/full").open("w") as full,
        logwake.Running("run", "--from", two.source_url, output=full.fileno()) as running,
    ):
        assert running.process.wait(60) == 1
        assert "paused" not in running.log


def test_a_topic_that_is_deleted_during_its_pause_is_copied_afresh(two, broker, tmp_path):
    out = Capturing(two.source_url, broker, tmp_path, two.name, "--mode", "mirror")
    out.catch_up()
    broker.configure(out.topic(), max_message_bytes="100")
    with out.running() as running:
        two.run("INSERT INTO t VALUES (2, 2)")
        out.await_pause(running)
        running.wait_until(lambda: "resyncing about" in running.log, "a try")
        broker.delete(out.topic())
        running.wait_until(lambda: not out.pause_of() and len(out.compacted()) == 2, "the topic")
