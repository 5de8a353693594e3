"""Crashes, lost replies, woken writers and other engines."""

import shutil
import signal
import threading

import pyarrow
import pytest

from lab import logwake
from tests.iceberg.lakes import bag

CHANGES = [
    "UPDATE t SET v = -v WHERE id % 3 = 0",
    "DELETE FROM t WHERE id = 1",
    "INSERT INTO t VALUES (-9, 9)",
]


def resend(call):
    call.forward()
    return call.forward()


FAULTS = {
    "applied, and answered with a fault": lambda call: call.forward() and (503, {}),
    "applied, with no answer": lambda call: call.forward() and None,
    "applied, and sent again": resend,
    "not applied": lambda _: (500, {}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_commit_with_an_unknown_outcome_lands_once(proxied, proxy, fault):
    proxied.configure(sink={"mode": "changelog", "snapshot_retention": "1ms"})
    proxied.start_with(1)
    is_journal = lambda call: call.method == "POST" and b"-edits" in call.body  # noqa: E731
    for key, matches in enumerate([lambda call: call.commits_to("t"), is_journal], start=2):
        came = proxy.once(matches, FAULTS[fault])
        proxied.follow(f"INSERT INTO t VALUES ({key}, 0)")
        assert came.is_set()
    assert sorted(row["id"] for row in proxied.rows()) == [1, 2, 3]


def interrupt_commit(proxied, proxy, table, how=signal.SIGKILL):
    """Returns the process, and the call that it was making."""
    calls, released = [], threading.Event()
    came = proxy.once(
        lambda call: call.commits_to(table), lambda call: calls.append(call) or (released.wait(60) and None)
    )
    running = logwake.Running(*proxied.arguments("run"))
    running.wait_until(came.is_set, "the commit")
    running.process.send_signal(how)
    released.set()
    return running, calls[0]


def test_a_crash_between_two_tables_commits_is_finished_on_restart(proxied, proxy):
    proxied.start_with(table="a")
    proxied.start_with(table="b")
    proxied.run("UPDATE a SET v = 0 WHERE id = 1; UPDATE b SET v = 0 WHERE id = 1")
    with interrupt_commit(proxied, proxy, "b")[0]:
        assert not proxied.is_equal("b")
    assert "interrupted in a commit" in proxied.attempt("verify").stderr
    assert "after 0 changes" in proxied.catch_up()
    proxied.assert_equal("a", "b")


def test_a_writer_that_wakes_with_a_commit_in_hand_moves_nothing_back(proxied, proxy):
    proxied.start_with()
    proxied.run("UPDATE t SET v = 10")
    older, its_commit = interrupt_commit(proxied, proxy, "t", signal.SIGSTOP)
    with older:
        proxied.follow("UPDATE t SET v = 20")
        position = proxied.report("status")["position"]
        assert its_commit.forward()[0] == 409
        older.process.send_signal(signal.SIGCONT)
        assert older.process.wait(30) == 1
        assert "taken over" in older.log
    assert proxied.report("status")["position"] == position
    proxied.assert_equal()


def test_a_rewrite_by_another_engine_in_the_middle_of_a_commit_loses_nothing(proxied, proxy):
    proxied.start_with(30)
    proxy.once(lambda call: call.commits_to("t"), lambda call: proxied.ask_java("rewrite") and call.forward())
    assert "another engine has rewritten" in proxied.follow("; ".join(CHANGES))
    proxied.assert_equal()


def test_a_mirror_whose_unfinished_commit_cannot_be_finished_is_resynced(proxied, proxy):
    proxied.start_with(30)
    proxied.run("; ".join(CHANGES))
    with interrupt_commit(proxied, proxy, "t")[0]:
        proxied.ask_java("rewrite")
    table = proxied.table()
    for task in table.scan(snapshot_id=table.current_snapshot().parent_snapshot_id).plan_files():
        table.io.delete(task.file.file_path)
    assert "cannot be finished" in proxied.catch_up()
    proxied.assert_equal()


def test_a_rewrite_and_an_expiry_by_another_engine_lose_neither_rows_nor_progress(each_lake, fill):
    filling = fill(each_lake)
    filling.start_with(30)
    with filling.running() as running:
        filling.run("UPDATE t SET v = 0 WHERE id = 2")
        running.wait_until(filling.is_equal, "the update")
        filling.ask_java("rewrite", expire=True)
        filling.run(*CHANGES)
        running.wait_until(filling.is_equal, "the changes")
        assert running.stop() == 0
    filling.ask_java("rewrite", expire=True)
    assert len(filling.table().snapshots()) == 1
    log = filling.follow("UPDATE t SET v = 5 WHERE id > 20")
    assert "copying" not in log
    assert "resyncing" not in log
    filling.assert_equal()


def test_a_table_that_is_rolled_back_is_resynced(lake, fill):
    filling = fill(lake)
    filling.start_with(30)
    earlier = filling.table().current_snapshot().snapshot_id
    filling.follow(*CHANGES)
    with filling.running() as running:
        running.wait_until(lambda: filling.total("delete-files") == 0, "the table to be at rest")
        filling.table().manage_snapshots().rollback_to_snapshot(earlier).commit()
        filling.run("UPDATE t SET v = 0 WHERE id = 2")
        running.wait_for_log("was rolled back in the sink")
        running.wait_until(filling.is_equal, "the resync")


@pytest.mark.parametrize("harm", ["deleted", "cut short", "garbled", "deleted while it runs"])
def test_an_index_that_is_lost_is_built_again(lake, fill, tmp_path, harm):
    filling = fill(lake, sink={"index_dir": str(tmp_path / "index")})
    filling.start_with(1000)
    (segment,) = (tmp_path / "index").glob("*/*/*.*")
    if harm == "deleted":
        shutil.rmtree(tmp_path / "index")
    elif harm != "deleted while it runs":
        good = segment.read_bytes()
        segment.write_bytes(good[:5000] + (b"" if harm == "cut short" else good[:4999:-1]))
    with filling.running() as running:
        if harm == "deleted while it runs":
            (tmp_path / "index").rename(tmp_path / "away")  # At once, as it is being written to.
        filling.run(*CHANGES)
        running.wait_until(filling.is_equal, "the changes")
    filling.catch_up()
    filling.assert_equal()


def test_verify_finds_a_key_that_has_two_rows_and_repair_leaves_one(lake, fill):
    filling = fill(lake)
    filling.start_with()
    table = filling.table()
    table.append(pyarrow.Table.from_pylist([{"id": 2, "v": 2}], schema=table.schema().as_arrow()))
    assert filling.report("verify", status=3)["tables"][0]["extra"] == 1
    assert filling.report("verify", "--repair")["tables"][0]["repaired"]
    filling.assert_equal()


@pytest.mark.parametrize("command", ["verify --repair", pytest.param("resync t", marks=pytest.mark.long)])
def test_a_running_pipeline_mends_what_another_engine_has_just_written(lake, fill, command):
    filling = fill(lake)
    filling.start_with()
    filling.configure(sink={"commit_interval": "3s"})
    with filling.running() as running:
        filling.run("INSERT INTO t VALUES (5000, 1)")
        running.wait_until(filling.is_equal, "the insert")
        table = filling.table()
        rows = [{"id": 2, "v": 7}, {"id": -1, "v": 7}]
        table.append(pyarrow.Table.from_pylist(rows, schema=table.schema().as_arrow()))
        assert filling.attempt(*command.split()).returncode == 0
        running.wait_until(filling.is_equal, "the repair")


def test_a_table_with_other_rows_is_refused_until_it_is_adopted(lake, fill):
    filling = fill(lake)
    lake.catalog.create_namespace(filling.database.name)
    rows = pyarrow.table({"id": pyarrow.array([1, 7], "int32"), "v": [0, 7], "remark": ["mine", "mine"]})
    location = lake.url.removeprefix("iceberg:") + "/theirs"
    lake.catalog.create_table(filling.name(), rows.schema, location).append(rows)
    filling.run("CREATE TABLE t (id bigint PRIMARY KEY, v bigint)", "INSERT INTO t VALUES (1, 1), (2, 2)")
    assert "--adopt" in filling.refusal()
    filling.catch_up("--adopt", "t")
    assert bag(filling.rows()) == bag({"id": key, "v": key, "remark": None} for key in (1, 2))
    assert "belongs to the pipeline" in fill(lake, name="other").refusal("--adopt", "t")


def test_drop_keeps_the_rows_and_a_dropped_table_is_copied_afresh(each_lake, fill):
    filling = fill(each_lake)
    filling.start_with()
    each_lake.catalog.drop_table(filling.name())
    assert "copied afresh" in filling.follow("DELETE FROM t WHERE id = 1")
    assert filling.attempt("drop").returncode == 0
    assert filling.is_equal()
    assert filling.database.slots() == []
    assert "--adopt" in filling.refusal()
    filling.run("DELETE FROM t WHERE id = 2")
    filling.catch_up("--adopt", "t")
    filling.assert_equal()


@pytest.mark.parametrize("mode", ["mirror", "changelog"])
def test_an_edit_that_its_table_refuses_is_held_while_the_others_go_on(proxy, proxied, mode):
    proxied.configure(sink={"mode": mode})
    proxied.start_with(3, "t")
    proxied.start_with(3, "u")
    proxy.answer = lambda call: (403, {}) if call.commits_to("t") else call.forward()
    for key in (4, 5):
        proxied.run(*(f"INSERT INTO {table} VALUES ({key}, 0)" for table in "tu"))
        assert "HTTP 403" in proxied.paused()
    assert (len(proxied.rows("t")), len(proxied.rows("u"))) == (3, 5)
    proxy.answer = lambda call: call.forward()
    assert ("resyncing" in proxied.catch_up()) == (mode == "mirror")
    assert sorted(row["id"] for row in proxied.rows("t")) == [1, 2, 3, 4, 5]
    proxied.assert_verified()
