"""Sink tables that the user made, with types, partitions or children of their own."""

import subprocess

import pytest

from lab.host import server_program

TYPES = "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass"


def restore_schema(capture):
    dump = subprocess.run(
        [server_program("pg_dump"), "--schema-only", "--no-owner", "--no-acl", capture.source_url],
        check=True,
        capture_output=True,
    )
    restore = [server_program("psql"), "-X", "-v", "ON_ERROR_STOP=1", capture.sink_url]
    subprocess.run(restore, input=dump.stdout, check=True, capture_output=True)


def assert_same_types(capture):
    assert sorted(capture.in_sink(TYPES)) == sorted(capture.in_source(TYPES))


def assert_resync_mends(capture, damage):
    capture.sink.execute(damage)
    assert capture.attempt("verify").returncode == 3
    assert capture.attempt("resync", "t").returncode == 0
    capture.assert_equal()


PARTITIONED = """CREATE TABLE t (region int, v int) PARTITION BY LIST (region);
                 CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);
                 CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2);
                 CREATE TABLE t3 PARTITION OF t DEFAULT"""
KEYLESS = "CREATE TABLE t (region int, v int); ALTER TABLE t REPLICA IDENTITY FULL"


def test_a_keyless_delete_takes_one_row_of_a_partitioned_sink_table(capture):
    capture.run(KEYLESS, "INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)")
    capture.sink.execute(PARTITIONED)
    capture.catch_up()
    capture.run("DELETE FROM t WHERE region = 2")
    capture.catch_up()
    capture.assert_equal()


def test_verify_reads_every_partition_of_a_keyless_table(capture):
    capture.run(KEYLESS, "INSERT INTO t SELECT n % 3 + 1, n FROM generate_series(1, 900) n")
    capture.sink.execute(PARTITIONED)
    capture.catch_up()
    capture.assert_equal()
    assert_resync_mends(capture, "UPDATE t SET v = -1 WHERE v = 2")


@pytest.mark.parametrize(
    "constraint",
    [
        "ALTER TABLE t ADD CHECK (v IS NOT NULL)",
        "ALTER TABLE t1 ADD CHECK (v IS NOT NULL)",
        "ALTER TABLE t ALTER v SET NOT NULL",
        "ALTER TABLE t ADD UNIQUE (region)",
        "CREATE UNIQUE INDEX ON t (region)",
    ],
)
def test_the_fix_for_a_constraint_of_a_partitioned_sink_table_works_when_pasted(capture, constraint):
    capture.run(KEYLESS, "INSERT INTO t VALUES (1, 0)")
    capture.sink.execute(f"{PARTITIONED}; {constraint}")
    capture.catch_up()
    capture.run("INSERT INTO t VALUES (1, NULL)")
    capture.paused()
    capture.sink.execute(capture.pause_of()["fix"].partition("run this in the sink: ")[2])
    capture.catch_up()
    capture.assert_equal()


def test_a_partitioned_sink_table_can_be_adopted(capture):
    capture.run("CREATE TABLE t (region int, v int, PRIMARY KEY (region, v))", "INSERT INTO t VALUES (1, 1)")
    capture.sink.execute(f"{PARTITIONED}; INSERT INTO t VALUES (2, 2)")
    capture.catch_up("--adopt", "t")
    capture.assert_equal()


@pytest.mark.parametrize("identity", ["REPLICA IDENTITY FULL", "ADD PRIMARY KEY (region)"])
def test_rows_that_the_user_moved_to_a_child_table_are_followed_there(capture, identity):
    capture.run(f"CREATE TABLE t (region int, v int); ALTER TABLE t {identity}")
    capture.run("INSERT INTO t SELECT n, 0 FROM generate_series(1, 200) n")
    capture.catch_up()
    capture.sink.execute("""CREATE TABLE archive () INHERITS (t);
                            WITH old AS (DELETE FROM ONLY t WHERE region > 100 RETURNING *)
                            INSERT INTO archive TABLE old""")
    capture.run("DELETE FROM t WHERE region IN (2, 103)", "UPDATE t SET v = 1 WHERE region IN (4, 105)")
    capture.catch_up()
    capture.assert_equal()


def test_a_mirrored_child_is_not_taken_for_its_parent(capture):
    for name in ("t", "child"):
        capture.run(f"CREATE TABLE {name} (id int PRIMARY KEY)", f"INSERT INTO {name} VALUES (1), (2)")
    capture.sink.execute("CREATE TABLE t (id int); CREATE TABLE child () INHERITS (t)")
    capture.catch_up()
    for statement in ["DELETE FROM t WHERE id = 1", "TRUNCATE t"]:
        capture.run(statement)
        capture.catch_up()
        assert capture.in_sink("TABLE ONLY t") == capture.in_source("TABLE t")
        capture.assert_equal("public.child")


OWN_TYPES = """
    CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad');
    CREATE DOMAIN amount AS int CHECK (VALUE >= 0);
    CREATE DOMAIN code AS char(4);
    CREATE DOMAIN good AS mood CHECK (VALUE <> 'sad');
    CREATE TYPE pair AS (a int, b text);
    CREATE TABLE t (m mood, n amount, c code, g good, p pair, ms mood[], ns amount[],
                    serial bigint GENERATED ALWAYS AS IDENTITY);
    INSERT INTO t SELECT m, n, 'ab', 'ok', ROW(n, 'x y')::pair, ARRAY[m, NULL], ARRAY[n]
    FROM unnest(enum_range(NULL::mood)) m, generate_series(1, 70) n"""


@pytest.mark.parametrize("identity", ["ADD PRIMARY KEY (m, g, n)", "REPLICA IDENTITY FULL"])
def test_a_table_made_by_pg_dump_keeps_its_types(capture, identity):
    capture.run(OWN_TYPES, f"ALTER TABLE t {identity}")
    restore_schema(capture)
    capture.catch_up()
    assert_same_types(capture)
    capture.run(
        "UPDATE t SET p = NULL, c = 'z' WHERE n = 1",
        "UPDATE t SET g = 'glad' WHERE n = 2",
        "UPDATE t SET serial = DEFAULT WHERE n = 3",
        "DELETE FROM t WHERE m = 'ok' AND n < 9",
        "ALTER TABLE t ADD more int DEFAULT 7",
    )
    capture.catch_up()
    capture.assert_equal()
    assert_resync_mends(capture, "UPDATE t SET ms = '{}' WHERE n = 20; DELETE FROM t WHERE n = 21")
    assert_same_types(capture)


def test_a_key_of_an_extensions_type_keeps_it(capture):
    capture.as_superuser("CREATE EXTENSION citext; CREATE EXTENSION ltree")
    capture.run(
        "CREATE TABLE t (name citext, path ltree, v int, PRIMARY KEY (name, path))",
        """INSERT INTO t SELECT x, ('a.' || n)::ltree, 0
           FROM unnest('{a,B,c}'::text[]) x, generate_series(1, 50) n""",
    )
    restore_schema(capture)
    capture.catch_up()
    capture.run("DELETE FROM t WHERE path = 'a.7'", "UPDATE t SET v = 1 WHERE path = 'a.8'")
    capture.catch_up()
    assert_same_types(capture)
    assert_resync_mends(capture, "UPDATE t SET v = 9 WHERE path = 'a.9'")


def test_an_adopted_table_keeps_its_types_and_a_missing_label_is_named(capture):
    capture.run(
        "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE t (id int PRIMARY KEY, m mood)",
        "INSERT INTO t VALUES (1, 'sad')",
    )
    restore_schema(capture)
    capture.sink.execute("INSERT INTO t VALUES (5, 'sad')")
    capture.catch_up("--adopt", "t")
    capture.run("ALTER TYPE mood ADD VALUE 'secret'", "INSERT INTO t VALUES (2, 'secret')")
    log = capture.paused()
    assert all(part in log for part in ["public.t", "id = 2", "ADD VALUE", "public.mood"]), log
    assert "secret" not in log
    capture.sink.execute("ALTER TYPE mood ADD VALUE 'secret'")
    capture.catch_up()
    capture.assert_equal()
    assert_same_types(capture)


def test_a_wider_type_stays_until_the_source_outgrows_it_and_a_narrower_is_replaced_aloud(capture):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, s varchar(5), n numeric(5,2), d smallint, cut numeric(5,2))",
        "INSERT INTO t SELECT n, 'a ', 1.5, 1, 1.25 FROM generate_series(1, 100) n",
    )
    capture.sink.execute("""CREATE DOMAIN small AS int;
                            CREATE TABLE t (id bigint PRIMARY KEY, s text, n numeric, d small,
                                            cut numeric(5,1))""")
    assert '"cut" becomes numeric(5,2)' in capture.catch_up()
    kept = {"id": "bigint", "s": "text", "n": "numeric", "d": "small", "cut": "numeric(5,2)"}
    assert kept.items() <= set(capture.in_sink(TYPES))
    capture.run("DELETE FROM t WHERE id = 1", "ALTER TABLE t ALTER s TYPE varchar(9), ALTER d TYPE bigint")
    capture.run("INSERT INTO t (id, d) VALUES (0, 5000000000)")
    capture.catch_up()
    assert (kept | {"d": "bigint"}).items() <= set(capture.in_sink(TYPES))
    capture.assert_equal()
