"""Faults that random histories found. Each is its shrunk script, unless its moment has to be arranged."""

import pytest

from lab.postgres import connect
from tests.crashes import repeating
from tests.histories.history import parse
from tests.histories.runner import play

SCRIPTS = {
    "rows_may_share_a_deferrable_key_once_it_is_dropped": """
        postgres -> postgres
        a: CREATE TABLE t (id int PRIMARY KEY DEFERRABLE); ALTER TABLE t REPLICA IDENTITY FULL
        check
        a: INSERT INTO t VALUES (1)
        a: ALTER TABLE t DROP CONSTRAINT t_pkey
        a: INSERT INTO t VALUES (1)
    """,
    "rows_that_take_each_others_keys_while_a_partitioned_table_has_none_all_stay": """
        postgres -> postgres
        a: CREATE TABLE t (id int PRIMARY KEY) PARTITION BY HASH (id)
        a: CREATE TABLE part PARTITION OF t FOR VALUES WITH (MODULUS 1, REMAINDER 0)
        a: INSERT INTO t VALUES (1), (2)
        check
        a: BEGIN
        a: ALTER TABLE t REPLICA IDENTITY FULL, DROP CONSTRAINT t_pkey; ALTER TABLE part REPLICA IDENTITY FULL
        a: UPDATE t SET id = id + 1
        a: ALTER TABLE t ADD PRIMARY KEY (id), REPLICA IDENTITY DEFAULT
        a: ALTER TABLE part REPLICA IDENTITY DEFAULT
        a: COMMIT
    """,
    "rows_of_an_attached_partition_arrive_though_ddl_on_it_is_rolled_back": """
        postgres -> postgres
        a: CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id)
        check
        a: BEGIN
        a: CREATE TABLE part (id int NOT NULL, v int)
        a: INSERT INTO part VALUES (1, 1)
        a: ALTER TABLE t ATTACH PARTITION part DEFAULT
        a: COMMIT
        a: BEGIN
        a: ALTER TABLE part ALTER v SET STATISTICS 5
        a: ROLLBACK
        a: VACUUM FREEZE pg_attribute
    """,
    "label_that_is_renamed_and_renamed_back_has_its_last_name_in_an_array": """
        postgres -> iceberg
        a: CREATE TYPE mood AS ENUM ('sad')
        a: CREATE TABLE t (moods mood[]); ALTER TABLE t REPLICA IDENTITY FULL
        check
        a: BEGIN
        a: ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'
        a: INSERT INTO t VALUES ('{blue}')
        a: ALTER TYPE mood RENAME VALUE 'blue' TO 'sad'
        a: COMMIT
    """,
}


@pytest.mark.parametrize("claim", SCRIPTS)
def test_script(claim, servers):
    outcome = play(parse(SCRIPTS[claim]), servers)
    assert outcome.failure is None, "\n".join(outcome.transcript)
    assert outcome.counts["statements refused"] == 0


def test_column_that_is_added_again_just_after_its_drop_was_seen_keeps_its_values(capture):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, w int)", "CREATE TABLE bulk (id int PRIMARY KEY, v text)"
    )
    capture.run("INSERT INTO t VALUES (1, 1)")
    capture.catch_up()
    # More than is applied at once, so that the log is still being read long after the catalog was.
    capture.run("INSERT INTO bulk SELECT n, repeat('x', 1000) FROM generate_series(1, 8000) n")
    capture.run("ALTER TABLE t DROP w")
    with connect(capture.sink_url) as blocker:
        blocker.execute("BEGIN; LOCK bulk IN EXCLUSIVE MODE")
        with capture.running() as running:
            running.wait_until(lambda: capture.in_sink("SELECT FROM pg_locks WHERE NOT granted"), "its write")
            capture.run("ALTER TABLE t ADD w int", "INSERT INTO t VALUES (2, 2)")
            blocker.execute("ROLLBACK")
            running.wait_until(lambda: capture.in_sink("SELECT FROM t WHERE id = 2"), "the new row")
    capture.catch_up()
    capture.assert_equal()


def test_new_table_that_swaps_names_while_it_is_being_published_is_mirrored(capture):
    capture.run("CREATE TABLE old (id int PRIMARY KEY)", "INSERT INTO old VALUES (1)")
    capture.catch_up()
    capture.run("CREATE TABLE new (id int PRIMARY KEY)", "INSERT INTO new VALUES (2)")
    is_waiting = "SELECT FROM pg_locks WHERE relation = 'new'::regclass AND NOT granted"
    capture.run("BEGIN", "LOCK new IN SHARE MODE")
    with capture.running() as running:
        running.wait_until(lambda: capture.in_source(is_waiting), "it to publish the table")
        capture.run("ALTER TABLE new RENAME TO newer", "ALTER TABLE old RENAME TO new", "COMMIT")
        running.wait_until(lambda: capture.is_equal("public.newer"), "the copy")
    capture.catch_up()
    capture.assert_equal("public.new", "public.newer")


def test_table_that_is_dropped_while_the_catalog_is_read_is_not_taken_for_unreadable(capture):
    # With many tables, the query that lists them lasts through several drops.
    capture.run("; ".join(f"CREATE TABLE t{number} (id int PRIMARY KEY)" for number in range(100)))
    with repeating(lambda: capture.run("DROP TABLE t99; CREATE TABLE t99 (id int PRIMARY KEY)")):
        results = [capture.attempt("check") for _ in range(5)]
    assert [result.stdout + result.stderr for result in results if result.returncode != 0] == []
