import random

import pytest

from tests.query import awkward
from tests.query.database import CASE_BLIND

TARGETS = {
    "plain": ("t", {}, False),
    "indexed": ("t", {}, True),
    "collated": ("t", {"collation": CASE_BLIND}, True),
    "view": ("v", {"collation": CASE_BLIND}, False),
}


@pytest.mark.parametrize("target", TARGETS)
def test_random_predicates_keep_the_same_rows_with_and_without_pushdown(db, target, long):
    table, settings, indexed = TARGETS[target]
    rng = random.Random(f"{target} {long}")
    db.source.create_collection("t", **settings)
    db.source.create_collection("v", viewOn="t", pipeline=[], **settings)
    db.source.t.insert_many(awkward.document(rng, key) for key in range(200))
    for field in [*awkward.FIELDS, "plain.int", "odd.str"] if indexed else []:
        db.source.t.create_index(field)

    results = ["list(_id ORDER BY _id)"] * 4 + ["count(*)"]
    queries = [
        f"SELECT {rng.choice(results)} AS found FROM {table} WHERE {awkward.predicate(rng)};\n"
        for _ in range(25_000 if long else 500)
    ]

    def answers(*more):
        return db.text("--format=jsonl", *awkward.options(table), *more, script="".join(queries)).splitlines()

    on, off = answers(), answers("--no-pushdown")
    assert [case for case in zip(queries, on, off, strict=True) if case[1] != case[2]][:3] == []
    assert len(set(on)) > 200

    plan = answers("--explain")
    pushing = sum(line.startswith("  filter:") and not line.endswith(" {}") for line in plan)
    print(f"{pushing} of {len(queries)} push a filter")
    assert pushing >= 0.85 * len(queries)
