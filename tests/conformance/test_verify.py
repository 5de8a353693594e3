import json
import random
import threading
from contextlib import suppress

import pytest

from tests.conformance.rows import filled, rows


def verified(pair, *more, status):
    result = pair.command("verify", "--json", *more)
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)["tables"][0]


def counts(table):
    return [table[name] for name in ("compared", "missing", "extra", "different")]


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_one_wrong_cell_one_missing_and_one_extra_row_are_found_and_mended(pair, running):
    pair.source.create("t")
    pair.source.insert("t", rows(range(100_000, 200_000)))
    pair.catch_up()
    assert counts(verified(pair, status=0)) == [100_000, 0, 0, 0]
    pair.sink.tamper("t", changed=123_456, removed=150_000, invented=999_999)
    if not pair.source.has_log:
        # A pass would find the same rows, and race the repair to mend them.
        pair.configure(source={"poll": {"reconcile_every": "1h"}})

    with pair.start() as process:
        process.wait_until_started()
        if not running:
            process.stop()
        table = verified(pair, status=3)
        assert counts(table) == [100_000, 1, 1, 1]
        assert table["samples"] == [
            {"kind": "different", "key": {pair.source.key: 123_456}, "columns": ["note"]},
            {"kind": "extra", "key": {pair.source.key: 999_999}, "columns": []},
            {"kind": "missing", "key": {pair.source.key: 150_000}, "columns": []},
        ]
        written = pair.sink.written("t")
        # A stopped poller is caught up first, which mends a sink that it reads back.
        assert verified(pair, "--repair", status=0)["repaired"] or not (pair.source.has_log or running)
        assert pair.sink.written("t") - written <= 3
        assert (process.process.poll() is None) == running
        assert "trying again" not in process.log
    assert pair.differences("t") == []


def test_runs_under_live_writes_raise_no_false_alarm(pair):
    if not pair.source.has_log:
        pytest.skip("what waits for polling's next pass is a difference")
    filled(pair, count=10_000)
    stopping = threading.Event()

    def write():
        rng = random.Random(1)
        for turn in range(10**9):
            if stopping.is_set():
                return
            key = rng.randrange(10_000)
            # A chunk that moves can abort a transaction.
            with suppress(pair.source.transient_errors), pair.source.transaction():
                pair.source.update("t", 0, value=turn)  # A row that never rests.
                pair.source.update("t", rng.randrange(10_000), value=turn, **{f"new{turn // 100 % 20}": 1})
                pair.source.delete("t", key)
                if turn % 2:
                    pair.source.insert("t", rows([key]))

    writer = threading.Thread(target=write)
    with pair.start() as running:
        running.wait_until_started()
        writer.start()
        try:
            tables = [verified(pair, status=0) for _ in range(20)]
        finally:
            stopping.set()
            writer.join()
    assert [table["unsettled"] for table in tables] == [0] * 20
    assert len({table["compared"] for table in tables}) > 5


def test_changes_that_a_stopped_pipeline_has_missed_are_differences(pair):
    filled(pair)
    pair.catch_up()
    pair.source.update("t", 1, value="now text" if pair.source.key == "_id" else -1)
    pair.source.delete("t", 2)
    filled(pair, "u", count=3)
    result = pair.command("verify")
    assert result.returncode == 3
    assert ("not running" if pair.source.has_log else "next pass") in result.stdout
    assert [line.split()[1:] for line in result.stdout.splitlines()[1:3]] == [list("9011"), list("3300")]
    assert pair.command("verify", "--repair").returncode == 0
    assert pair.differences("u") == []
    assert pair.count("t") == 9
    if pair.mode == "changelog":
        changes = [(entry.op, entry.key) for entry in pair.sink.entries("t")[10:]]
        assert pair.sink.in_order(changes) == [("u", 1), ("d", 2)]


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_resync_levels_a_table_whether_or_not_the_pipeline_runs(pair, running):
    filled(pair, count=100)
    filled(pair, "other")
    pair.catch_up()
    pair.sink.tamper("t", changed=11, removed=50, invented=-5)
    with pair.start() as process:
        process.wait_until_started()
        if not running:
            process.stop()
        result = pair.command("resync", "t")
        assert result.returncode == 0, result.stderr
        assert (process.process.poll() is None) == running
    assert pair.differences("t") == []
    assert pair.sink.written("other") == 10
    if pair.mode == "changelog":
        assert [entry.op for entry in pair.sink.entries("t")[-101:]] == ["t"] + ["r"] * 100


def test_a_snapshot_reads_once_and_a_second_one_brings_the_sink_up_to_date(pair):
    filled(pair)
    filled(pair, "dropped")
    assert pair.command("run", "--read", "snapshot").returncode == 0
    assert pair.differences("t") == []
    pair.source.update("t", 1, value=-1)
    pair.source.delete("t", 2)
    pair.source.insert("t", rows([10]))
    pair.source.drop("dropped")
    assert pair.command("run", "--read", "snapshot").returncode == 0
    assert pair.differences("t") == pair.differences("dropped") == []
    assert pair.command("verify").returncode == 0

    # It can go on from the log too.
    pair.source.delete("t", 3)
    pair.catch_up()
    assert pair.differences("t") == []
