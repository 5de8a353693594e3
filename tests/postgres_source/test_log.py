import signal
import subprocess
import threading
import time

import pytest

from lab import logwake
from lab.postgres import connect
from tests.monitor.endpoint import LISTEN, Endpoint
from tests.pipeline import Pipeline


def test_rows_that_share_a_position_or_commit_out_of_order_all_arrive(table):
    with connect(table.source_url) as slow:
        slow.execute("BEGIN; INSERT INTO t VALUES (10, 0)")
        with table.source.cursor().copy("COPY t FROM STDIN") as copy:
            copy.write("4\t4\n5\t5\n6\t6\n")
        table.catch_up()
        assert table.in_sink("SELECT count(*) FROM t") == [(6,)]
        slow.execute("COMMIT")
    for key in range(20, 24):
        table.run(f"INSERT INTO t VALUES ({key}, 0)")
        table.catch_up()
        assert table.is_equal()


def test_what_a_savepoint_rolled_back_does_not_arrive(table):
    table.run(f"ALTER ROLE {table.name} SET logical_decoding_work_mem = '64kB'")
    rows = "INSERT INTO t SELECT n, n FROM generate_series({}, {}) n"
    table.run(
        f"BEGIN; {rows.format(1001, 1500)}; SAVEPOINT s; {rows.format(2001, 2500)}; ROLLBACK TO s; "
        f"{rows.format(3001, 3005)}; COMMIT"
    )
    table.catch_up()
    assert table.in_sink("SELECT count(*) FROM t WHERE id > 1000") == [(505,)]


def test_a_commit_that_was_not_flushed_is_caught_up_with(table):
    table.run("SET synchronous_commit = off", "INSERT INTO t VALUES (4, 4)")
    table.catch_up()
    assert table.is_equal()


def test_the_slot_stays_behind_what_the_sink_refused(table):
    table.configure(on_table_error="stop")
    table.sink.execute("ALTER TABLE t ADD CONSTRAINT small CHECK (v < 10)")
    table.run("INSERT INTO t VALUES (4, 40)")
    assert "small" in table.refusal()
    table.sink.execute("ALTER TABLE t DROP CONSTRAINT small")
    assert "resyncing" not in table.catch_up()
    table.assert_equal()


def confirmed_past(capture, lsn):
    return capture.in_source(
        f"SELECT confirmed_flush_lsn >= '{lsn}' FROM pg_replication_slots "
        "WHERE database = current_database() AND slot_name !~ 'reader'"
    ) == [(True,)]


def test_the_slot_advances_while_the_tables_are_idle(table):
    with table.running() as running:
        table.origin.run(f"CREATE TABLE {table.name} AS SELECT generate_series(1, 100000)")
        [(lsn,)] = table.in_source("SELECT pg_current_wal_lsn()")
        running.wait_until(lambda: confirmed_past(table, lsn), "the slot to move")


def test_a_large_transaction_lands_once_though_the_sink_stalls_in_it(table):
    table.run(f"ALTER ROLE {table.name} SET wal_sender_timeout = '2s'")
    table.configure(name="changelog", sink={"mode": "changelog", "namespace": "log"})
    table.catch_up()
    table.run("INSERT INTO t SELECT n, n FROM generate_series(10, 400009) n")
    readers = (
        "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'walsender' "
        "AND datname = current_database()"
    )
    # A lock would pause the table, where a slow statement is waited for.
    table.sink.execute("""
        CREATE TABLE public.gate AS SELECT;
        CREATE FUNCTION public.pass_gate() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
            WHILE EXISTS (TABLE public.gate) LOOP PERFORM pg_sleep(0.05); END LOOP;
            RETURN true; END $$;
        ALTER TABLE log.t ADD CHECK (id <> 10 OR public.pass_gate())""")
    with table.running() as running:
        running.wait_until(lambda: table.in_source(readers) == [(1,)], "the stream")
        running.wait_until(lambda: table.in_source(readers) == [(0,)], "it to hang up")
        table.sink.execute("DELETE FROM public.gate")
        running.wait_until(lambda: table.in_sink("SELECT count(*) FROM log.t") != [(3,)], "the rows")
        assert "paused" not in running.log
    assert table.in_sink("SELECT count(*), count(DISTINCT id) FROM log.t WHERE _op = 'c'") == [
        (400_000, 400_000)
    ]


def test_the_log_is_read_after_a_lull_though_the_sink_has_not_flushed(table, tmp_path):
    lake = Pipeline(table.source_url, f"iceberg:{tmp_path}/lake", tmp_path / "lake.json")
    lake.configure(sink={"commit_interval": "1h", "index_dir": str(tmp_path / "index")})
    lake.catch_up()
    with lake.running(*LISTEN) as running:
        endpoint = Endpoint(running)
        # A run flushes what it reads first, so it is the second change that waits for the hour.
        for count, lull in [(1, 0), (2, 0), (3, 6)]:
            time.sleep(lull)
            table.run("UPDATE t SET v = v + 1 WHERE id = 1")
            running.wait_until(lambda count=count: endpoint.status()["changes"] == count, "the change", 20)


@pytest.mark.long
def test_one_huge_transaction_passes_within_the_memory_limit(table, long):
    rows = 5_000_000 if long else 1_500_000
    table.run(
        "ALTER TABLE t ADD note text",
        f"INSERT INTO t SELECT n, n, repeat(md5(n::text), 7) FROM generate_series(4, {rows}) n",
    )
    counts = set()
    with table.running() as running:
        while rows not in counts:
            assert running.process.poll() is None, running.log
            counts.add(table.in_sink("SELECT max(id) FROM t")[0][0])
            time.sleep(0.2)
        assert 0 < running.peak_mebibytes() <= 300
    assert counts <= {3, rows}
    assert table.in_sink("SELECT count(*) FROM t") == [(rows,)]


def test_a_commit_that_waits_for_a_standby_is_not_read_before_it_is_visible(own_capture):
    capture = own_capture
    capture.run("CREATE TABLE t (id int PRIMARY KEY)", "CREATE TABLE u (id int PRIMARY KEY)")
    capture.catch_up("--table", "t")
    capture.run(f"ALTER ROLE {capture.name} SET synchronous_commit = on")
    capture.origin.run("ALTER SYSTEM SET synchronous_standby_names = absent")
    capture.origin.run("SELECT pg_reload_conf(), pg_sleep(0.5)")
    with connect(capture.source_url) as writer:
        waiting = threading.Thread(
            target=writer.execute, args=["INSERT INTO t VALUES (1); INSERT INTO u VALUES (1)"]
        )
        waiting.start()
        with capture.running() as running:
            try:
                running.wait_for_log("public.u: waiting for the transactions")
                time.sleep(1)
                assert (
                    capture.in_sink("SELECT count(*) FROM t")
                    == capture.in_source("SELECT count(*) FROM t")
                    == [(0,)]
                )
            finally:
                capture.origin.run("ALTER SYSTEM RESET synchronous_standby_names")
                capture.origin.run("SELECT pg_reload_conf()")
                waiting.join()
            running.wait_until(lambda: capture.is_equal() and capture.is_equal("public.u"), "the rows")


def test_the_source_can_shut_down_while_the_log_is_held(own_capture):
    capture = own_capture
    capture.run("CREATE TABLE t (id int PRIMARY KEY)")
    capture.catch_up()
    with capture.running() as running, connect(capture.sink_url) as blocker:
        capture.run("INSERT INTO t VALUES (1)")
        running.wait_until(capture.is_equal, "the stream")
        blocker.execute("""
            CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
                AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
            CREATE TRIGGER hold BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION hold();
            ALTER TABLE t ENABLE ALWAYS TRIGGER hold""")
        blocker.execute("BEGIN; SELECT pg_advisory_xact_lock(1)")
        capture.run("INSERT INTO t VALUES (2)")
        running.wait_until(lambda: capture.in_sink("SELECT 1 FROM pg_locks WHERE NOT granted"), "the write")
        capture.origin.process.send_signal(signal.SIGINT)
        assert capture.origin.process.wait(30) == 0
        assert "trying again" not in running.log
        blocker.execute("COMMIT")
        capture.origin.start()
        capture.reconnect()
        running.wait_until(capture.is_equal, "the row")


@pytest.mark.parametrize("rewrite", ["VACUUM FULL t", "TRUNCATE t; INSERT INTO t VALUES (1)"])
def test_a_rewrite_in_the_middle_of_a_copy_loses_no_row(capture, rewrite):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text)",
        "INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 400000) n",
        "DELETE FROM t WHERE id % 3 = 0",
    )
    capture.configure(source={"workers": 1})
    with capture.running() as running:
        running.wait_until(
            lambda: capture.types() and capture.in_sink("SELECT 1 FROM t LIMIT 1"), "the first piece"
        )
    assert capture.in_sink("SELECT count(*) < 266667 FROM t") == [(True,)]
    capture.run(rewrite)
    assert "its copy cannot go on from where it stood" in capture.catch_up()
    summary = "SELECT count(*), sum(id), sum(hashtext(v)) FROM t"
    assert capture.in_sink(summary) == capture.in_source(summary)


def test_a_long_read_gives_way_to_an_alteration(capture):
    capture.run(
        "CREATE TABLE t AS SELECT n, md5(n::text) FROM generate_series(1, 400000) n",
        "ALTER TABLE t REPLICA IDENTITY FULL",
    )
    reading = (
        "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'COPY (SELECT%' AND datname = current_database()"
    )
    # Nobody reads its output, so the scan stands still with its lock.
    with logwake.Running("run", "--from", capture.source_url, output=subprocess.PIPE) as running:
        running.wait_until(lambda: capture.in_source(reading), "the scan")
        capture.run("SET lock_timeout = '20s'", "ALTER TABLE t ADD c int")
        running.wait_for_log("giving way")
        running.process.stdout.close()


def test_rows_with_large_values_are_copied_within_the_memory_limit(capture):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, n int, body text)",
        "INSERT INTO t SELECT n, 0, repeat(md5(n::text), 32768) FROM generate_series(1, 400) n",
    )
    summary = "SELECT count(*), sum(n), sum(octet_length(body)) FROM t"
    with capture.running() as running:
        running.wait_until_copied()
        capture.run("UPDATE t SET n = 1")
        running.wait_until(lambda: capture.in_sink(summary) == capture.in_source(summary), "the update")
        assert 0 < running.peak_mebibytes() <= 300


def test_a_snapshot_has_each_row_once_though_updates_move_them(capture):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text)",
        "INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1, 200000) n",
    )
    arguments = ["run", "--from", capture.source_url, "--read", "snapshot"]
    with logwake.Running(*arguments, output=subprocess.PIPE) as running, running.process.stdout as lines:
        next(lines)
        capture.run("UPDATE t SET v = v || v WHERE id % 1000 = 0")
        assert sum(1 for _ in lines) == 199_999


def test_text_that_the_log_cannot_send_is_got_past_once_it_is_corrected(capture):
    capture.origin.run(f"CREATE DATABASE {capture.name}_bytes ENCODING SQL_ASCII TEMPLATE template0")
    capture.source_url = capture.origin.url(f"{capture.name}_bytes") + "?client_encoding=UTF8"
    capture.run("CREATE TABLE t (id int PRIMARY KEY, v text)")
    capture.catch_up()
    capture.run("INSERT INTO t VALUES (1, E'caf\\xe9')")
    assert "correct that text" in capture.paused()
    capture.run("UPDATE t SET v = 'café'")
    capture.catch_up()
    capture.assert_equal()
    assert capture.attempt("drop").returncode == 0
