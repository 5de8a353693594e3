"""Where MongoDB and SQL would answer differently, the answer is SQL's."""

import datetime
import math
import struct
import uuid

import bson
from bson import Binary, DatetimeMS, Decimal128, Int64, ObjectId
from bson.raw_bson import RawBSONDocument

from tests.query.database import CASE_BLIND

HEX = "65a000000000000000000001"


def raw(key, kind, payload):
    """A document whose field `a` is of a type that the driver cannot write."""
    body = bson.encode({"_id": key})[4:-1] + bytes([kind]) + b"a\0" + payload
    return RawBSONDocument(struct.pack("<i", len(body) + 5) + body + b"\0")


def raw_text(key, kind, text):
    return raw(key, kind, struct.pack("<i", len(text) + 1) + text + b"\0")


def test_negation_keeps_neither_null_nor_missing(db):
    db.fill([30, 31, None, ...])
    db.assert_keeps(
        {
            "a <> 30": [2],
            "NOT (a = 30)": [2],
            "a NOT IN (30, 32)": [2],
            "NOT (a > 30)": [1],
            "a NOT BETWEEN 31 AND 40": [1],
            "NOT (a = 30 OR a > 40)": [2],
            "NOT (a = 30 AND _id = 3)": [1, 2, 4],
            "a IS NULL": [3, 4],
            "NOT (a IS NULL)": [1, 2],
            "a IS DISTINCT FROM 30": [2, 3, 4],
            "NOT (a IS DISTINCT FROM 30)": [1],
            "a IS NOT DISTINCT FROM NULL": [3, 4],
        }
    )
    assert db.explain("SELECT _id FROM t WHERE a <> 30")["exact"] == ["(a != 30)"]


def test_a_boolean_column_is_neither_true_nor_false_where_it_is_null(db):
    db.fill([True, False, None, ...])
    db.assert_keeps({"a": [1], "NOT a": [2], "a IS NOT TRUE": [2, 3, 4], "a > false": [1], "a <> true": [2]})
    assert db.explain("SELECT _id FROM t WHERE NOT a")["exact"] == ["(NOT a)"]


def test_a_null_predicate_matches_nothing_under_either_polarity(db):
    db.fill([1, 2, None, ...])
    db.assert_keeps(
        {
            "a IN (1, NULL)": [1],
            "a NOT IN (1, NULL)": [],
            "NOT (a IN (1, NULL))": [],
            "NOT (a = NULL)": [],
            "a = 2 OR a NOT IN (1, NULL)": [2],
            "NOT (a = 2 AND NULL)": [1],
        }
    )
    db.source.create_collection("bare", viewOn="t", pipeline=[{"$project": {"_id": 0}}])
    assert db.rows("SELECT a FROM bare WHERE a NOT IN (1, NULL)") == []
    assert db.rows("SELECT count(*) AS n FROM bare WHERE NOT (a IN (1, NULL))") == [{"n": 0}]
    assert db.rows("SELECT a FROM bare WHERE a IN (1, NULL)") == [{"a": 1}]


def test_a_text_column_compares_the_spelling_of_every_type(db):
    moment = datetime.datetime(2026, 1, 5)
    db.fill(["5", 5, 5.0, Decimal128("5.0"), ObjectId(HEX), HEX, {"x": 1}, True, moment, b"abc", "abc"])
    db.source.t.insert_many([raw_text(12, 0x0E, b"abc"), raw(13, 0x06, b"")])  # A symbol, and undefined.
    db.assert_keeps(
        {
            "a = '5'": [1, 2, 3],
            "a = '5.0'": [4],
            f"a = '{HEX}'": [5, 6],
            f"a = '{HEX.upper()}'": [],
            """a = '{"x":1}'""": [7],
            "a = 'true'": [8],
            "a = '2026-01-05T00:00:00.000Z'": [9],
            "a = 'YWJj'": [10],
            "a = 'abc'": [11],
            """a = '{"$symbol":"abc"}'""": [12],
            "a <> '5'": [4, 5, 6, 7, 8, 9, 10, 11, 12, 13],
            "a > '5' AND a < 'a'": [4, 5, 6, 10],
            "a >= '65a'": [5, 6, 7, 8, 10, 11, 12, 13],
            "a LIKE '65%'": [5, 6],
            "a LIKE '%abc%'": [11, 12],
            "a IS NULL": [],
        }
    )


def test_an_array_is_not_matched_by_its_elements(db):
    db.fill([1, [1], [1, 9], [], [None], None, 9])
    db.assert_keeps({"a = '1'": [1], "a = '[1]'": [2], "a IS NULL": [6], "a <> '1'": [2, 3, 4, 5, 7]})
    db.assert_keeps(
        {
            "a = 1": [1],
            "a <> 1": [7],
            "a BETWEEN 2 AND 8": [],
            "a IS NULL": [2, 3, 4, 5, 6],
            "a IS NOT NULL": [1, 7],
        },
        *["--type", "t.a=bigint", "--type", "v.a=bigint"],
    )


def test_a_dotted_path_does_not_walk_through_an_array(db):
    db.fill([{"b": 1}, [{"b": 1}], {"b": 2}, [{"b": None}], 7, {"0": 1}, [1], {}])
    db.assert_keeps(
        {
            '"a.b" = 1': [1],
            '"a.b" <> 2': [1],
            '"a.b" IS NULL': [2, 4, 5, 6, 7, 8],
            '"a.b" IS NOT NULL': [1, 3],
            '"a.0" = 1': [6],
        },
        *["--unnest", "1"],
    )


def test_longs_beyond_2_to_the_53_and_fractions_compare_with_an_integer_column(db):
    db.fill([2, 3, Int64(2**53), Int64(2**53 + 1), Int64(2**63 - 1)])
    db.assert_keeps(
        {
            "a = 2.5": [],
            "a <> 2.5": [1, 2, 3, 4, 5],
            "a < 2.5": [1],
            "a >= 2.5 AND a < 4": [2],
            "a = 3.0": [2],
            "a = 9007199254740993": [4],
            "a > 9007199254740992": [4, 5],
            "a = 9007199254740992e0": [3, 4],  # As doubles they are equal.
            "a < 9223372036854775808": [1, 2, 3, 4, 5],
        }
    )
    assert len(db.explain("SELECT _id FROM t WHERE a < 2.5")["exact"]) == 1


def test_nan_is_the_greatest_number_and_zero_has_no_sign(db):
    db.fill([math.nan, math.inf, -0.0, 0, 1.5, -math.inf, None])
    db.assert_keeps(
        {
            "a > 1": [1, 2, 5],
            "a <= 1": [3, 4, 6],
            "a > 'inf'::DOUBLE": [1],
            "a = 'nan'::DOUBLE": [1],
            "a < 'nan'::DOUBLE": [2, 3, 4, 5, 6],
            "a <= 'nan'::DOUBLE": [1, 2, 3, 4, 5, 6],
            "a <> 'nan'::DOUBLE": [2, 3, 4, 5, 6],
            "a = 0": [3, 4],
            "a <> 0": [1, 2, 5, 6],
            "a < 0": [6],
        }
    )


def test_two_tests_of_one_column_both_hold_though_one_lets_another_type_through(db):
    db.fill([0.0, 0.1, 0.2, 3, -1.5, None])
    db.assert_keeps({"a <> 1e-1 AND a < 1": [1, 3, 5], "a NOT IN (0, 3) AND a <= 1e-1": [2, 5]})


def test_a_double_among_decimals_counts_by_its_shortest_digits(db):
    db.fill([0.1, Decimal128("0.10"), Decimal128("0.10000000000000000555"), 1, Int64(2**53 + 1)])
    db.assert_keeps({"a = 0.1": [1, 2], "a > 0.1": [3, 4, 5], "a <= 0.1": [1, 2], "a IN (1, 0.1)": [1, 2, 4]})


def test_a_default_collation_changes_neither_equality_nor_order(db):
    db.fill(["a", "A", "B", "b", None], collation=CASE_BLIND)
    db.assert_keeps(
        {
            "a = 'a'": [1],
            "a <> 'a'": [2, 3, 4],
            "a NOT IN ('a', 'B')": [2, 4],
            "a > 'B'": [1, 4],
            "a BETWEEN 'B' AND 'a'": [1, 3],
            "a LIKE 'a%'": [1],
            "a = 'a' OR a < 'B'": [1, 2],
        }
    )


def test_the_simple_collation_is_named_only_to_order_or_exclude_strings(db):
    db.fill(["a", "A"], collation=CASE_BLIND)
    predicates = ["a = 'a'", "_id > 1", "a LIKE 'a%'", "a > 'a'", "a <> 'a'"]
    named = [db.explain(f"FROM t WHERE {predicate}")["collation"] for predicate in predicates]
    assert named == ["none"] * 3 + [{"locale": "simple"}] * 2
    assert db.explain("FROM t WHERE a = 'a'")["superset"] == ["(a = 'a')"]
    on_the_view = db.explain("FROM v WHERE a > 'a'")
    assert (on_the_view["collation"], on_the_view["exact"]) == ("none", [])


def test_casts_that_truncate_overflow_or_move_an_instant_are_not_looked_through(db):
    day = datetime.datetime(2026, 1, 5)
    db.fill([day, day.replace(hour=23, microsecond=1000), datetime.datetime(9999, 1, 1), DatetimeMS(-1)])
    hidden = {
        "a::DATE = DATE '2026-01-05'": [1, 2],
        "a::TIMESTAMP::TIMESTAMP_S = TIMESTAMP_S '2026-01-05 23:00:00'": [2],
        "TRY(a::TIMESTAMP::TIMESTAMP_NS) > TIMESTAMP_NS '2026-01-05'": [2],
        "a AT TIME ZONE 'Asia/Tokyo' >= TIMESTAMP '2026-01-06'": [2, 3],
        "TRY_CAST(_id * 100 AS TINYINT) > 0": [1],
    }
    db.assert_keeps(hidden)
    for predicate in hidden:
        assert db.explain(f"FROM t WHERE {predicate}")["filter"] == {}
    db.assert_keeps(
        {
            "a > '2026-01-05 23:00:00.0005'": [2, 3],
            "a = '2026-01-05 23:00:00.0005'": [],
            "a < '1969-12-31 23:59:59.9995'": [4],
            "a >= DATE '2026-01-06'": [3],
            "a = '2026-01-05 09:00:00+09'": [1],
        }
    )


def test_like_has_true_anchors_takes_newlines_honours_its_escape_and_quotes_the_rest(db):
    db.fill(["abc", "abc\n", "x\nabc", "a\nc", "a.c", "a%c", "a\\c", "aéc", "a\0c", "(a"])
    db.source.t.insert_one(raw_text(11, 0x02, b"a\xffc"))
    db.assert_keeps(
        {
            "a LIKE '%bc'": [1, 3],
            "a LIKE 'ab_'": [1],
            "a LIKE 'a_c'": [1, 4, 5, 6, 7, 8, 9, 11],
            "a LIKE 'x%c'": [3],
            "a LIKE '_.c'": [5],
            "a LIKE '(_'": [10],
            "a LIKE 'a!%_' ESCAPE '!'": [6],
            "a LIKE 'a\\_'": [7],
            "a NOT LIKE 'a%c'": [2, 3, 10],
            "starts_with(a, 'a%')": [6],
            "a LIKE 'abc%'": [1, 2],
            "a = 'a\ufffdc'": [11],
            "a > 'aé' AND a < 'a😀'": [8, 11],
        }
    )


def test_a_name_with_a_dot_has_no_query_path(db):
    db.fill([1, 2], field="a.b")
    db.source.t.insert_one({"_id": 3, "a": {"b": 1}, "$c": 1})
    db.assert_keeps({'"a.b" = 1': [1], '"a.b" IS NULL': [3], '"$c" = 1': [3]})
    assert db.explain('SELECT _id FROM t WHERE "a.b" = 1')["not pushed"] == ["(a.b = 1)"]


def test_a_projection_never_names_a_field_beside_the_one_that_holds_it(db):
    db.fill([{"city": "Delft"}, "unknown"], field="address")
    for table in "tv":
        query = f'SELECT address, "address.city" AS city FROM {table} ORDER BY _id'
        assert db.rows("--unnest", "1", query) == [
            {"address": '{"city":"Delft"}', "city": "Delft"},
            {"address": "unknown", "city": None},
        ]
        assert db.explain("--unnest", "1", query)["projection"] == {"_id": 1, "address": 1}


def test_the_order_is_sqls_and_never_mongodbs(db):
    db.fill([10, 9, "8", None, ObjectId(HEX), Binary.from_uuid(uuid.UUID(int=0))])
    for table in "tv":
        query = f"SELECT _id FROM {table} ORDER BY a LIMIT 4"
        assert [row["_id"] for row in db.rows(query)] == [6, 1, 5, 3]
        assert db.explain(query)["limit"] == "none"


def test_limit_and_count_are_pushed_only_over_exact_filters(db):
    db.fill(["x1", "y1", "x2", "y2", "x2"])
    for table in "tv":
        assert db.explain(f"SELECT a FROM {table} WHERE _id > 1 LIMIT 2 OFFSET 1")["limit"] == "3"
        assert db.explain(f"SELECT count(*) FROM {table} WHERE _id > 1")["count"] == "by the server"
        assert db.rows(f"SELECT count(*) AS n FROM {table} WHERE _id > 1") == [{"n": 4}]
        for inexact in ["a LIKE '_2'", "upper(a) IN ('X2', 'Y2')"]:
            assert db.explain(f"SELECT a FROM {table} WHERE {inexact} LIMIT 2")["limit"] == "none"
            assert "count" not in db.explain(f"SELECT count(*) FROM {table} WHERE {inexact}")
            assert db.rows(f"SELECT a FROM {table} WHERE {inexact} LIMIT 2") == [{"a": "x2"}, {"a": "y2"}]
            assert db.rows(f"SELECT count(*) AS n FROM {table} WHERE {inexact}") == [{"n": 3}]
    rows, reads = db.profile("SELECT a FROM t WHERE a = 'x2' LIMIT 1")
    assert (rows, [read["docsExamined"] for read in reads]) == ([{"a": "x2"}], [3])
