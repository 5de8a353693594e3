import pytest

from tests.capture import fold, large


def follow(capture, *statements, **options):
    """Mirrors and logs the table, runs the statements, and checks both sinks. Returns the changelog."""
    files = capture.files()
    for pipeline in (capture, files):
        pipeline.configure(tables=[{"name": "t", **options}])
        pipeline.catch_up()
    capture.run(*statements)
    for pipeline in (capture, files):
        assert "resyncing" not in pipeline.catch_up()
    capture.assert_equal()
    rows = [row for (row,) in capture.in_source("SELECT json_strip_nulls(to_json(t)) FROM t")]
    assert sorted(fold(files.lines()), key=str) == sorted(
        (dict(sorted(row.items())) for row in rows), key=str
    )
    files.assert_verified()
    return files


@pytest.fixture
def toasted(capture):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, n int, body text)",
        f"INSERT INTO t SELECT id, id, {large('id')} FROM generate_series(1, 2) id",
    )
    return capture


def test_an_unchanged_toast_value_survives(toasted):
    files = follow(toasted, "UPDATE t SET n = 7")
    assert [len(line["after"]["body"]) for line in files.lines()] == [9600] * 4


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_a_key_change_is_a_delete_and_then_the_whole_new_row(toasted, identity):
    toasted.run(f"ALTER TABLE t REPLICA IDENTITY {identity}")
    files = follow(toasted, "UPDATE t SET id = 20 WHERE id = 2", "INSERT INTO t VALUES (2, 0, 'new')")
    assert files.changes() == [("d", 2), ("c", 20), ("c", 2)]
    assert (files.lines()[2]["before"] is not None) == (identity == "FULL")


def test_keys_that_are_swapped_keep_their_large_values(toasted):
    follow(
        toasted,
        "UPDATE t SET id = 0 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2; "
        "UPDATE t SET id = 2 WHERE id = 0",
    )


def test_a_change_whose_row_is_gone_says_what_it_lacks(toasted):
    files = follow(toasted, "UPDATE t SET n = 7 WHERE id = 1", "DELETE FROM t WHERE id = 1")
    assert (files.lines()[2]["after"], files.lines()[2]["missing"]) == ({"id": 1, "n": 7}, ["body"])


def test_an_update_is_not_lost_when_its_large_column_is_dropped_later(toasted):
    toasted.catch_up()
    toasted.run("UPDATE t SET n = 7", "ALTER TABLE t DROP body")
    assert "resyncing" not in toasted.catch_up()
    toasted.assert_equal()


def test_a_composite_key_keeps_its_order_and_any_part_can_change(capture):
    capture.run(
        "CREATE TABLE t (a int, v int, b text, PRIMARY KEY (b, a))",
        "INSERT INTO t VALUES (1, 0, 'x'), (2, 0, 'x')",
    )
    files = follow(capture, "UPDATE t SET b = 'y' WHERE a = 1", "UPDATE t SET v = 1 WHERE a = 2")
    assert files.changes() == [("d", "x", 1), ("c", "y", 1), ("u", "x", 2)]
    assert capture.in_sink(
        "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 't'::regclass AND contype = 'p'"
    ) == [("PRIMARY KEY (b, a)",)]


def test_a_key_that_is_itself_toasted_is_taken_from_the_old_row(capture):
    capture.run(
        "CREATE TABLE t (id text PRIMARY KEY, n int)",
        "ALTER TABLE t ALTER id SET STORAGE EXTERNAL",
        f"INSERT INTO t VALUES (left({large()}, 2500), 1)",
    )
    assert [op for op, _ in follow(capture, "UPDATE t SET n = 2").changes()] == ["u"]


def test_under_full_identity_the_key_is_still_the_primary_key(capture):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, v int)",
        "ALTER TABLE t REPLICA IDENTITY FULL",
        "INSERT INTO t VALUES (1, 1)",
    )
    line = follow(capture, "UPDATE t SET v = 2").lines()[-1]
    assert [line[name] for name in ("op", "key", "before", "after")] == [
        "u",
        {"id": 1},
        {"id": 1, "v": 1},
        {"id": 1, "v": 2},
    ]


def test_an_identity_index_is_the_key(capture):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, code text NOT NULL UNIQUE)",
        "ALTER TABLE t REPLICA IDENTITY USING INDEX t_code_key",
        "INSERT INTO t VALUES (1, 'a'), (2, 'b')",
    )
    assert follow(capture, "UPDATE t SET id = 5 WHERE id = 1", "DELETE FROM t WHERE id = 2").changes() == [
        ("u", "a"),
        ("d", "b"),
    ]


@pytest.mark.parametrize("value", ["id", "0"], ids=["distinct", "alike"])
@pytest.mark.parametrize("rows", [2, pytest.param(60_000, marks=pytest.mark.long)])
def test_rows_that_pass_through_each_others_deferrable_keys_all_arrive(capture, value, rows):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE, v int)",
        "ALTER TABLE t REPLICA IDENTITY FULL",
        f"INSERT INTO t SELECT id, {value} FROM generate_series(1, {rows}) id",
    )
    files = follow(capture, "UPDATE t SET id = id + 1")
    if (value, rows) == ("id", 2):
        assert files.changes() == [("d", 1), ("d", 2), ("c", 2), ("c", 3)]


@pytest.fixture
def people(capture):
    capture.run(
        "CREATE TABLE t (id int PRIMARY KEY, email text, body text)",
        f"INSERT INTO t VALUES (1, 'a', {large()}), (2, 'b', 'short')",
    )
    capture.configure(tables=[{"name": "t", "key": ["email"]}])
    return capture


def test_a_key_of_the_users_choice_needs_its_old_values_logged(people):
    assert 'ALTER TABLE "public"."t" REPLICA IDENTITY FULL' in people.refusal()


def test_a_key_of_the_users_choice_moves_and_swaps(people):
    people.run("ALTER TABLE t REPLICA IDENTITY FULL")
    files = follow(
        people,
        "UPDATE t SET id = 9 WHERE id = 2",
        "UPDATE t SET email = CASE email WHEN 'a' THEN 'b' ELSE 'a' END",
        key=["email"],
    )
    assert files.changes() == [("u", "b"), ("d", "a"), ("d", "b"), ("c", "b"), ("c", "a")]


@pytest.mark.parametrize("copied", [False, True], ids=["copy", "log"])
@pytest.mark.parametrize(
    ("email", "fault"), [("'a'", "duplicates of the key (email)=(a)"), ("NULL", "a null in its key")]
)
def test_a_null_or_duplicate_in_that_key_pauses_a_mirror_until_it_is_corrected(people, copied, email, fault):
    people.run("ALTER TABLE t REPLICA IDENTITY FULL")
    if copied:
        people.catch_up()
    people.run(f"INSERT INTO t VALUES (3, {email}, 'twin')")
    assert fault in people.paused()
    people.run("UPDATE t SET email = 'c' WHERE id = 3")
    people.catch_up()
    people.assert_equal()


def test_a_keyless_table_is_a_multiset(capture):
    capture.run(
        "CREATE TABLE t (a int, body text)",
        "ALTER TABLE t REPLICA IDENTITY FULL",
        f"INSERT INTO t VALUES (1, NULL), (1, NULL), (1, NULL), (2, {large()})",
    )
    files = follow(
        capture,
        "DELETE FROM t WHERE ctid = '(0,1)'",
        "UPDATE t SET a = 3 WHERE a = 2",
        "INSERT INTO t VALUES (4), (4)",
        "DELETE FROM t WHERE ctid = (SELECT max(ctid) FROM t)",
    )
    assert files.changes() == [("d",), ("d",), ("c",), ("c",), ("c",), ("d",)]
    capture.sink.execute("INSERT INTO t VALUES (1)")
    assert capture.report("verify", status=3)["tables"][0]["extra"] == 1
    assert capture.attempt("verify", "--repair").returncode == 0
    capture.assert_equal()


@pytest.mark.parametrize("kind", ["STORED", "VIRTUAL"])
def test_a_generated_column_has_its_value(capture, kind, request):
    if kind == "VIRTUAL":
        request.getfixturevalue("recent")
    capture.run(
        f"CREATE TABLE t (id int PRIMARY KEY, b int GENERATED ALWAYS AS (a * 2) {kind}, a int)",
        "INSERT INTO t (id, a) VALUES (1, 1)",
    )
    follow(capture, "UPDATE t SET a = 5", "INSERT INTO t (id, a) VALUES (2, 4)")
    assert capture.in_sink("SELECT b FROM t ORDER BY id") == [(10,), (8,)]


def test_a_mirror_is_refused_where_its_key_is_excluded(table):
    table.configure(tables=[{"name": "t", "exclude": ["id"]}])
    assert "is in the key" in table.refusal()
    files = table.files("--mode", "mirror")
    files.configure(tables=[{"name": "t", "exclude": ["id"]}])
    files.catch_up()
    table.run("DELETE FROM t WHERE id = 1", "UPDATE t SET v = 9 WHERE id = 2")
    files.catch_up()
    assert files.lines() == [{"v": 1}, {"v": 2}, {"v": 3}, {"v": 9}]
