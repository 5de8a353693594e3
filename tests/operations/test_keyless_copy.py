"""A table with no key is copied into PostgreSQL beside the log."""

import random
import time

import pytest

from tests.crashes import repeating

ROWS = 1500


def with_keyless_table(side, rows_a_second):
    side.run("CREATE TABLE u (id int PRIMARY KEY)")
    side.catch_up()
    side.run(
        "CREATE TABLE t (v int)", "INSERT INTO t VALUES " + ", ".join(f"({v % 500})" for v in range(ROWS))
    )
    side.configure(source={"max_rows_per_second": rows_a_second})
    return side


def writing(side):
    rng = random.Random(1)

    def write():
        value = rng.randrange(500)
        changes = [
            "INSERT INTO t (v) VALUES ({0})",
            "UPDATE t SET v = v + 1 WHERE v = {0}",
            "DELETE FROM t WHERE v = {0}",
        ]
        side.run(rng.choices(changes, [6, 1, 1])[0].format(value))
        time.sleep(0.005)

    return repeating(write)


def keyless(capture, rows_a_second):
    with_keyless_table(capture, rows_a_second).run("ALTER TABLE t REPLICA IDENTITY FULL")
    return capture


def test_another_table_is_live_during_the_copy(capture):
    keyless(capture, rows_a_second=10)
    with capture.running() as running:
        running.wait_for_log("copying about")
        for key in range(3):
            capture.run(f"INSERT INTO u VALUES ({key})", "DELETE FROM t WHERE v = 1")
            running.wait_until(lambda: capture.is_equal("public.u"), "the other table")
        assert capture.in_sink("TABLE t") == []
        assert running.stop() == 0
    capture.configure()
    capture.catch_up()
    capture.assert_equal("public.t", "public.u")


@pytest.mark.parametrize(
    "meanwhile",
    [
        "",
        "TRUNCATE t",
        "ALTER TABLE t ADD w int DEFAULT 7",
        "ALTER TABLE t RENAME TO away; ALTER TABLE away RENAME TO t",
    ],
)
def test_changes_during_the_copy_land_once(capture, meanwhile):
    keyless(capture, rows_a_second=ROWS)
    with capture.running() as running:
        with writing(capture):
            running.wait_for_log("copying about")
            time.sleep(0.3)
            capture.as_superuser(meanwhile)
            running.wait_until_copied()
        running.wait_until(capture.is_equal, "the table")
        assert meanwhile or running.log.count("copying about") == 1
    capture.catch_up()
    capture.assert_equal()


def test_a_kill_in_mid_copy_loses_none_of_the_changes_that_the_log_has_passed(capture):
    keyless(capture, rows_a_second=100)
    with writing(capture), capture.running() as running:
        running.wait_for_log("copying about")
        time.sleep(0.3)
        capture.as_superuser("INSERT INTO t VALUES (-1); INSERT INTO u VALUES (1)")
        running.wait_until(lambda: capture.is_equal("public.u"), "the log")
    assert capture.in_sink("TABLE t") == []
    capture.configure()
    capture.catch_up()
    capture.assert_equal("public.t", "public.u")


def test_a_copy_that_keeps_being_cut_short_holds_the_log_and_ends(capture):
    keyless(capture, rows_a_second=ROWS)
    cut_off = """SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots
                 WHERE database = current_database()"""
    with capture.running() as running, repeating(lambda: (capture.as_superuser(cut_off), time.sleep(0.2))):
        running.wait_until(capture.is_equal, "the table")
        assert running.log.count("copying about") >= 2


def test_changes_during_a_copy_from_mysql_land_once(shop):
    with_keyless_table(shop, rows_a_second=ROWS).configure(tables=["u"])
    shop.catch_up()
    shop.configure(source={"max_rows_per_second": ROWS})
    with shop.running() as running:
        with writing(shop):
            running.wait_until_copied()
        running.wait_until(shop.is_mirrored, "the table")
        assert "t: copied" in running.log
    shop.catch_up()
    assert shop.is_mirrored()


def test_a_row_that_the_sink_refuses_pauses_the_copy_and_no_other_table(capture):
    keyless(capture, rows_a_second=10 * ROWS).catch_up()
    capture.sink.execute("ALTER TABLE t ADD CHECK (v >= 0)")
    with capture.running() as running:
        capture.run("INSERT INTO t VALUES (-1)")
        capture.await_pause(running)
        running.wait_for_log("copying about")
        capture.run("INSERT INTO u VALUES (1)")
        running.wait_until(lambda: capture.is_equal("public.u"), "the other table")
        assert len(capture.in_sink("TABLE t")) == ROWS
        capture.run("DELETE FROM t WHERE v < 1")
        running.wait_until(lambda: not capture.pause_of() and capture.is_equal(), "the table")
