"""One table meets an obstacle or a bad row, while it and another are being written."""

import itertools
import random
import threading
import time

from tests.conformance import sources
from tests.conformance.rows import filled, rows, unwelcome
from tests.crashes import repeating

SOURCES = [*sources.SOURCES, sources.KafkaSource]
QUICK = {
    "PostgresSource-PostgresSink-changelog",
    "PostgresSource-KafkaSink-mirror",
    "MongoSource-DiskLakeSink-changelog",
    "MySqlSource-MongoSink-changelog",
    "PolledSource-PostgresSink-mirror",
}

# MySQL's history comes from triggers, whose order is that of the commits only if writers take turns.
ONE_WRITER = threading.Lock()


def writing(pair, *tables):
    keys = itertools.count(100)

    def write():
        key = next(keys)
        for table in tables:
            with ONE_WRITER:
                pair.source.insert(table, rows([key]))
        time.sleep(0.05)

    return repeating(write)


def await_more_rows(pair, running, table):
    count = len(pair.source.rows(table))
    running.wait_until(lambda: pair.count(table) > count, f"new rows in {table}")


def await_equal(pair, running):
    running.wait_until(
        lambda: not (pair.pause_of("t") or pair.differences("t") or pair.differences("u")), "both tables"
    )


def test_a_table_that_its_sink_refuses_is_paused_through_kills_and_resumes_by_itself(pair, long):
    filled(pair, "t")
    filled(pair, "u")
    pair.catch_up()
    since = pair.source.now()
    rng = random.Random(0)
    with writing(pair, "t", "u"):
        with pair.sink.obstructed("t"):
            with ONE_WRITER:
                pair.source.insert("t", unwelcome([20, 21]))
            with pair.start() as running:
                running.wait_until(lambda: pair.pause_of("t"), "the pause")
                await_more_rows(pair, running, "u")
            assert pair.pause_of("u") is None
            assert ".t" in pair.pause_of("t")["cause"]
            assert "paused: " in pair.command("check").stderr
            running = pair.start()
            running.wait_until_started()
        # These kills come while the table is tried, replayed and resynced.
        for _ in range(10 if long else 3):
            with running:
                running.wait_until_started()
                time.sleep(rng.uniform(0, 0.3))
            running = pair.start()
    with running:
        await_equal(pair, running)
    if pair.mode == "changelog" and pair.source.has_log:
        for table in "tu":
            logged = [(entry.op, entry.key) for entry in pair.sink.entries(table)][10:]
            in_order = pair.sink.in_order if pair.source.has_rows else sorted
            assert in_order(logged) == in_order(pair.source.history(table, since))


def test_a_row_that_breaks_where_pauses_its_table_until_it_is_corrected(pair):
    pair.require_rows()
    filled(pair, "t")
    filled(pair, "u")
    pair.configure(tables=[{"name": "t", "where": "NOT regexp_matches('x', note)"}, "u"])
    with pair.start() as running:
        pair.await_copy(running)
        with writing(pair, "t", "u"):
            pair.source.insert("t", [{"id": 42, "value": 0, "note": "(secret"}])
            running.wait_until(lambda: pair.pause_of("t"), "the pause")
            pause = pair.pause_of("t")
            assert "42" in pause["key"]
            assert "secret" not in pause["cause"] + running.log
            await_more_rows(pair, running, "u")
            pair.source.update("t", 42, note="row 42")
            if pair.mode == "changelog" and pair.source.has_log:
                assert "logwake resync" in pause["fix"]
                assert pair.command("resync", "t").returncode == 0
        await_equal(pair, running)
