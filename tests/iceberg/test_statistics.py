"""Counts and bounds, by which readers skip files and row groups."""

import math
import struct

import pyarrow.compute
import pyarrow.parquet


def test_a_file_counts_its_nans_and_no_reader_skips_them(lake, fill):
    filling = fill(lake)
    filling.follow(
        "CREATE TABLE t (id int PRIMARY KEY, d float8, r real, zero float8, nan float8, list float8[])",
        "INSERT INTO t VALUES (1, 5, 5, '-0', 'NaN', '{5,NaN,NaN}'), (2, 'NaN', 'NaN', NULL, 'NaN', NULL)",
    )
    table = filling.table()
    (task,) = table.scan().plan_files()
    by_name = lambda numbers: {table.schema().find_column_name(key): n for key, n in numbers.items()}  # noqa: E731
    assert by_name(task.file.nan_value_counts or {}) == {
        "d": 1,
        "r": 1,
        "zero": 0,
        "nan": 2,
        "list.element": 2,
    }
    assert by_name(task.file.null_value_counts) == {"id": 0, "d": 0, "r": 0, "zero": 1, "nan": 0}
    for bounds, zero in ((task.file.lower_bounds, -0.0), (task.file.upper_bounds, 0.0)):
        reals = {name: bound for name, bound in by_name(bounds).items() if name != "id"}
        assert reals == {
            "d": struct.pack("<d", 5),
            "r": struct.pack("<f", 5),
            "zero": struct.pack("<d", zero),
        }
    assert table.scan(row_filter="d IS NAN").to_arrow()["id"].to_pylist() == [2]
    assert not table.scan(row_filter="d < 4.0").plan_files()


def test_a_row_group_is_not_skipped_by_bounds_that_leave_nan_out(lake, fill):
    filling = fill(lake)
    filling.follow("CREATE TABLE t (id int PRIMARY KEY, d float8)", "INSERT INTO t VALUES (1, 5), (2, 'NaN')")
    (task,) = filling.table().scan().plan_files()
    found = pyarrow.parquet.read_table(task.file.file_path, filters=pyarrow.compute.field("d") != 5)
    assert [math.isnan(value) for value in found["d"].to_pylist()] == [True]


def test_java_finds_uuids_on_both_sides_of_its_sign(lake, fill):
    keys = [digit * 8 + "-0000-0000-0000-000000000000" for digit in "17f"]
    filling = fill(lake)
    filling.follow(
        "CREATE TABLE t (id uuid PRIMARY KEY)", *(f"INSERT INTO t VALUES ('{key}')" for key in keys)
    )
    assert [filling.ask_java("count_uuid", column="id", value=key) for key in keys] == [1, 1, 1]


def test_a_huge_value_among_others_is_kept_and_costs_only_its_own_column_its_bounds(lake, fill):
    filling = fill(lake, source={"workers": 1}, sink={"commit_interval": "1h"})
    filling.follow(
        "CREATE TABLE t (id int PRIMARY KEY, body text STORAGE EXTERNAL)",
        """INSERT INTO t SELECT n, repeat(md5(n::text), CASE n WHEN 30000 THEN 1200000 ELSE 40 END)
           FROM generate_series(1, 30010) n""",
    )
    assert filling.is_equal()
    files = [task.file for task in filling.table().scan().plan_files()]
    assert sorted(sorted(file.lower_bounds) for file in files) == [[1], [1, 2]]
