import datetime
import decimal
import itertools
import json
import random
import time
import uuid

import pyarrow.parquet
import pytest
from bson import Binary, DatetimeMS, Decimal128

from lab.host import mebibytes
from lab.postgres import large_text
from tests.capture import large
from tests.iceberg.lakes import Filling, bag
from tests.mongodb.test_columns import MAKERS
from tests.monitor.endpoint import LISTEN, Endpoint
from tests.postgres_source.test_property import Writer
from tests.postgres_source.values import SET_UP, VALUES, literal


def test_changes_become_position_deletes_or_vectors_and_never_equality_deletes(each_lake, fill):
    # Under a short interval the table would count as quiet, and be compacted.
    filling = fill(each_lake, sink={"commit_interval": "1h"})
    filling.start_with(1000)
    for turn in range(3):
        filling.follow(
            f"UPDATE t SET v = -v WHERE id % 100 = {turn}", f"DELETE FROM t WHERE id = {turn + 10}"
        )
    filling.assert_equal()
    table = filling.table()
    deletes = [file for task in table.scan().plan_files() for file in task.delete_files]
    assert table.format_version == each_lake.settings.get("format_version", 2)
    assert [(file.content, file.file_format, file.record_count) for file in deletes] == [
        (1, "PUFFIN" if table.format_version == 3 else "PARQUET", 33)
    ]
    assert table.schema().identifier_field_names() == {"id"}


def test_a_key_changed_many_times_in_a_commit_gives_one_row(lake, fill):
    filling = fill(lake, sink={"commit_interval": "1h"})
    filling.start_with(1)
    filling.follow(*["UPDATE t SET v = v + 1"] * 50, "DELETE FROM t", "INSERT INTO t VALUES (1, 7)")
    filling.assert_equal()
    assert (filling.total("records"), filling.total("delete-files")) == (1, 0)


def test_a_row_written_before_a_new_column_and_updated_after_it_in_one_commit_is_one_row(lake, fill):
    filling = fill(lake, sink={"commit_interval": "1h"})
    filling.start_with(0)
    filling.follow(
        "INSERT INTO t VALUES (1, 1), (2, 2)", "ALTER TABLE t ADD c text", "UPDATE t SET c = 'x' WHERE id = 1"
    )
    filling.assert_equal()


def test_a_changed_key_keeps_its_toasted_value(lake, fill):
    filling = fill(lake)
    filling.follow(
        "CREATE TABLE t (a int, b text, body text, PRIMARY KEY (b, a))",
        f"INSERT INTO t VALUES (1, 'x', {large()})",
    )
    filling.follow("UPDATE t SET a = 2", "INSERT INTO t VALUES (1, 'x', 'new')")
    filling.assert_equal()


def test_keys_whose_parts_join_to_the_same_text_stay_apart(lake, fill):
    filling = fill(lake)
    filling.follow(
        "CREATE TABLE t (a text, b text, PRIMARY KEY (a, b))",
        "INSERT INTO t VALUES ('ab', ''), ('a', 'b'), ('', 'ab')",
    )
    filling.follow("DELETE FROM t WHERE a = 'a'")
    filling.assert_equal()


def test_a_table_with_no_key_loses_one_row_for_each_delete(lake, fill):
    filling = fill(lake)
    filling.follow(
        "CREATE TABLE t (v int, note text)",
        "ALTER TABLE t REPLICA IDENTITY FULL",
        "INSERT INTO t SELECT n % 3, nullif(repeat('x', n % 2 * 50), '') FROM generate_series(1, 60) n",
    )
    for _ in range(2):
        filling.follow(
            "DELETE FROM t WHERE ctid IN (SELECT ctid FROM t LIMIT 7)", "UPDATE t SET v = 9 WHERE v = 1"
        )
    filling.assert_equal()


def test_files_are_zstd_with_field_ids_and_bounds_that_let_a_reader_skip_them(lake, fill):
    filling = fill(lake)
    filling.follow("CREATE TABLE t (id int PRIMARY KEY, price numeric(20,2), note text)")
    for turn in range(3):
        filling.follow(f"INSERT INTO t VALUES ({turn}, -{turn}.5, '{turn}' || repeat('é', 30))")
    table = filling.table()
    for wanted in ("id = 1", "price = -1.50", f"note = '1{'é' * 30}'"):
        (task,) = table.scan(row_filter=wanted).plan_files()
        assert table.scan(row_filter=wanted).to_arrow()["id"].to_pylist() == [1]
    file = pyarrow.parquet.ParquetFile(task.file.file_path.removeprefix("file://"))
    assert file.metadata.row_group(0).column(0).compression == "ZSTD"
    assert [int(field.metadata[b"PARQUET:field_id"]) for field in file.schema_arrow] == [1, 2, 3]


def test_every_type_arrives_alike_by_copy_and_by_log(lake, fill):
    filling = fill(lake)
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(VALUES))
    rows = ", ".join(
        f"({row}, {', '.join(literal([*each, None][row % (len(each) + 1)]) for each in VALUES.values())})"
        for row in range(15)
    )
    filling.follow(
        *SET_UP,
        f"CREATE TABLE copied (id int PRIMARY KEY, {columns})",
        "CREATE TABLE logged (LIKE copied INCLUDING ALL)",
        f"INSERT INTO copied VALUES {rows}",
    )
    filling.follow(f"INSERT INTO logged VALUES {rows}")
    assert bag(filling.ask_java("rows", "copied")) == bag(filling.ask_java("rows", "logged"))
    assert filling.table("logged").scan().to_arrow().num_rows == 15
    filling.assert_verified()


def test_values_have_iceberg_types_and_what_does_not_fit_is_kept_exactly(lake, fill):
    token = uuid.uuid4()
    columns = [
        ("smallint", "-1", "int", -1),
        ("real", "0.5", "float", 0.5),
        ("numeric(38,10)", "-0.0000000001", "decimal(38, 10)", decimal.Decimal("-1e-10")),
        ("numeric(39,1)", "1.5", "string", "1.5"),
        ("numeric", "1e40", "string", "1" + "0" * 40),
        ("bytea", "\\x00ff", "binary", b"\0\xff"),
        ("uuid", str(token), "uuid", token),
        ("time", "01:02:03.000004", "time", datetime.time(1, 2, 3, 4)),
        ("timestamp", "1969-12-31 23:59", "timestamp", datetime.datetime(1969, 12, 31, 23, 59)),
        (
            "timestamptz",
            "2026-01-01 02:00+02",
            "timestamptz",
            datetime.datetime(2026, 1, 1, tzinfo=datetime.UTC),
        ),
        ("interval", "1 day", "string", "P1D"),
        ("jsonb", '{"a": 1}', "string", '{"a": 1}'),
        ("text[]", '{"a,b",NULL,"NULL"}', "list<string>", ["a,b", None, "NULL"]),
        ("uuid[]", f"{{{token}}}", "list<uuid>", [token]),
        ("date[]", "{}", "list<date>", []),
    ]
    misfits = [
        ("numeric(5,2)", "NaN", "NaN"),
        ("time", "24:00", "24:00:00"),
        ("date", "infinity", "infinity"),
        ("int[]", "{{1,2},{3,4}}", [[1, 2], [3, 4]]),
        ("int[]", "[0:0]={1}", "[0:0]={1}"),
        ("date[]", "{infinity}", ["infinity"]),
    ]
    cells = [f"{literal(text)}::{kind} AS c{i}" for i, (kind, text, *_) in enumerate(columns)]
    cells += [f"{literal(text)}::{kind} AS m{i}" for i, (kind, text, _) in enumerate(misfits)]
    filling = fill(lake)
    filling.follow(
        f"CREATE TABLE t AS SELECT 1 AS id, {', '.join(cells)}", "ALTER TABLE t ADD PRIMARY KEY (id)"
    )
    (row,), types = filling.rows(), filling.types()
    assert [(types[f"c{i}"], row[f"c{i}"]) for i in range(len(columns))] == [column[2:] for column in columns]
    assert [(row[f"m{i}"], json.loads(row[f"m{i}__raw"])) for i in range(len(misfits))] == [
        (None, raw) for *_, raw in misfits
    ]
    assert filling.report("status")["tables"][0]["raw_values"] == len(misfits)


def test_documents_have_typed_columns_and_names_that_every_reader_tells_apart(mirror, lake, tmp_path):
    document = {
        "_id": 1,
        "n": 1.5,
        "N": True,
        "_pos": 2,
        "a b.c": "x",
        "nested": {"k": [1, Decimal128("2.50")]},
    }
    document |= {"price": Decimal128("9.50"), "at": DatetimeMS(1), "bytes": Binary(b"\1")}
    mirror.source["T/./x"].insert_one(document)
    filling = Filling(mirror, lake, tmp_path)
    filling.catch_up()
    ((_, name),) = lake.catalog.list_tables(mirror.name)
    (row,) = filling.rows(name)
    assert len({column.lower() for column in row}) == len(document) == len(filling.ask_java("rows", name)[0])
    assert json.loads(row["nested"]) == {"k": [1, {"$numberDecimal": "2.50"}]}
    assert (row["n"], row["a b.c"], row["price"], row["bytes"]) == (1.5, "x", "9.50", b"\1")
    assert filling.table(name).location().startswith(f"file://{tmp_path}/lake/{mirror.name}/t___x_")
    filling.assert_verified()


@pytest.mark.parametrize("seed", range(10))
def test_a_documents_value_has_one_spelling_whether_written_directly_or_widened_later(request, seed, long):
    if seed > 0 and not long:
        pytest.skip("runs with --long")
    mirror, lake, folder = map(request.getfixturevalue, ["mirror", "lake", "tmp_path"])
    rng = random.Random(seed)
    routes = [[first, rng.choice(MAKERS[:5]), rng.choice(MAKERS), rng.choice(MAKERS)] for first in MAKERS * 3]
    filling = Filling(mirror, lake, folder)
    for stage, spell_id in enumerate([int, lambda n: n + 0.1, lambda n: Decimal128(f"{n}.50"), str]):
        mirror.source.widened.insert_many(
            {"_id": spell_id(row + 100 * (stage == 0))}
            | {f"f{i}": route[stage](rng) for i, route in enumerate(routes)}
            for row in range(20)
        )
        mirror.source.widened.delete_many({"_id": {"$in": [100 + stage, stage + 0.1]}})
        filling.catch_up()
        filling.assert_verified()
    mirror.source.at_once.insert_many(mirror.source.widened.find())
    filling.catch_up()
    assert bag(filling.ask_java("rows", "widened")) == bag(filling.ask_java("rows", "at_once"))


@pytest.mark.parametrize("seed", range(60))
def test_a_lake_that_followed_random_types_and_ddl_equals_a_fresh_copy(request, seed, long):
    if seed >= 2 and not long:
        pytest.skip("runs with --long")
    capture, lake, fill = map(request.getfixturevalue, ["capture", "lake", "fill"])
    rng = random.Random(seed)
    writer = Writer(capture, rng)
    sink = {"format_version": 2 + seed % 2, "commit_interval": rng.choice(["1ms", "1h"])}
    tables = [{"name": "t", "partition_by": "bucket(3, id)"} if seed % 3 == 0 else "t"]
    mirror = fill(lake, sink=sink, tables=tables)
    changelog = fill(lake, name="log", sink=sink | {"mode": "changelog", "namespace": "log"})
    for _ in range(6):
        for _ in range(rng.randint(4, 14)):
            writer.alter() if rng.random() < 0.15 else writer.write()
        for pipeline in (mirror, changelog):
            pipeline.catch_up()
            pipeline.assert_verified()
    fill(lake, name="copy", source={"read": "snapshot"}, sink={"namespace": "copy"}).catch_up()

    def present(name):
        return bag({k: v for k, v in row.items() if v is not None} for row in lake.ask_java("rows", name))

    assert present(mirror.name()) == present("copy.t")
    assert mirror.table().scan().to_arrow().num_rows == capture.in_source("SELECT count(*) FROM t")[0][0]


def test_it_commits_at_most_once_an_interval_and_makes_no_snapshot_while_idle(lake, fill):
    filling = fill(lake, sink={"commit_interval": "500ms"})
    filling.start_with()
    known = len(filling.table().snapshots())

    def position():
        return filling.report("status")["position"]

    with filling.running() as running:
        for key in range(10, 110):
            filling.run(f"INSERT INTO t VALUES ({key}, 0)")
            time.sleep(0.02)
        running.wait_until(filling.is_equal, "the inserts")
        before = position()
        filling.database.as_superuser("SELECT pg_logical_emit_message(true, 'elsewhere', 'x')")
        running.wait_until(lambda: position() != before, "the position to move")
    commits = [
        each for each in filling.table().snapshots()[known:] if each.summary.operation.value != "replace"
    ]
    assert all(int(commit.summary["added-records"]) > 0 for commit in commits)
    assert min(b.timestamp_ms - a.timestamp_ms for a, b in itertools.pairwise(commits)) >= 500


def test_a_stop_commits_what_has_gathered(lake, fill):
    filling = fill(lake, sink={"commit_interval": "1h"})
    filling.start_with()
    with filling.running(*LISTEN) as running:
        endpoint = Endpoint(running)
        # A run's first read of the log is committed at once, so only the second insert is sure to wait.
        for count in (1, 2):
            filling.run(f"INSERT INTO t VALUES (-{count}, 9)")
            running.wait_until(lambda n=count: endpoint.metric("changes_total") == n, "the insert")
        assert not filling.is_equal()
        assert running.stop() == 0
    filling.assert_equal()


def test_a_value_of_200_mb_is_copied_within_the_memory_limit_and_then_freed(lake, fill):
    filling = fill(lake, sink={"commit_interval": "4s"})
    filling.run(
        "CREATE TABLE t (id int PRIMARY KEY, body text STORAGE EXTERNAL)",
        f"INSERT INTO t VALUES (1, {large_text(200)})",
    )
    with filling.running() as running:
        running.wait_until_copied()
        running.wait_until(lambda: filling.total("records") == 1, "the commit")
        running.wait_until(lambda: 0 < mebibytes(running.process.pid, "RssAnon") < 150, "it to be freed")
        assert 0 < running.peak_mebibytes() < 600 + 3 * 200e6 / 2**20
    filling.assert_equal()
