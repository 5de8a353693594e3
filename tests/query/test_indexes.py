import datetime

import pytest
from bson import Decimal128, ObjectId

from tests.query.database import CASE_BLIND

START = datetime.datetime(2026, 1, 5)


def oid(n):
    return ObjectId(f"65a{n:021x}")


def fill(db, **settings):
    db.source.create_collection("t", **settings)
    db.source.create_collection("v", viewOn="t", pipeline=[], **settings)
    db.source.t.insert_many(
        {
            "_id": oid(n),
            "n": n,
            "x": n / 10,
            "price": Decimal128(f"{n}.99"),
            "name": f"user{n:04}",
            "moment": START + datetime.timedelta(seconds=n),
            "address": {"zip": n},
        }
        for n in range(3000)
    )
    for field in ["n", "x", "price", "name", "moment", "address.zip"]:
        db.source.t.create_index(field)


def assert_served_by_an_index(db, table, cases, *options):
    for predicate, count in cases.items():
        rows, reads = db.profile("--unnest=1", *options, f"SELECT n FROM {table} WHERE {predicate}")
        assert len(rows) == count, predicate
        assert [read["planSummary"].split()[0] for read in reads] in (["IXSCAN"], ["EXPRESS_IXSCAN"]), (
            predicate
        )
        assert reads[0]["keysExamined"] < 30, predicate
        assert reads[0]["docsExamined"] < 30, predicate


NOT_STRINGS = {
    f"_id = '{oid(7)}'": 1,
    f"_id IN ('{oid(7)}', '{oid(2999)}')": 2,
    "n = 7": 1,
    "n IN (1, 2, 3, 500, 1000, 2000, 2999)": 7,
    "n BETWEEN 1500 AND 1509": 10,
    "n >= 1500 AND n < 1503 AND x > 0": 3,
    "n > 2997.5": 2,
    "n = 7 OR x = 100.1": 2,
    "x < 0.3": 3,
    "price = 19.99": 1,
    "moment BETWEEN '2026-01-05 00:10:00' AND '2026-01-05 00:10:04'": 5,
    '"address.zip" = 7': 1,
    "n IS NULL": 0,
}
STRING_RANGES = {
    f"_id > '{oid(2995)}'": 4,
    f"_id BETWEEN '{oid(1000)}' AND '{oid(1002)}'": 3,
    "name >= 'user1500' AND name < 'user1504'": 4,
    "name LIKE 'user150%'": 10,
}


def test_equality_and_ranges_use_the_index(db):
    fill(db)
    assert_served_by_an_index(db, "t", NOT_STRINGS | STRING_RANGES | {"name = 'user0007'": 1})
    assert_served_by_an_index(db, "t", {"n = 7": 1, "n BETWEEN 1500 AND 1502": 3}, "--type=t.n=bigint")


@pytest.mark.parametrize("table", "tv")
def test_equality_uses_the_index_under_a_collation_and_through_a_view(db, table):
    fill(db, collation=CASE_BLIND)
    assert_served_by_an_index(db, table, NOT_STRINGS | {"name = 'user0007'": 1, "name = 'USER0007'": 0})
