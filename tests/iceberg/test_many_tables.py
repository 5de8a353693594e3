"""A catalog takes one table a request, so Logwake makes many at once."""

import itertools
import json
import threading
from collections import defaultdict

TABLES = [f"t{number}" for number in range(20)]


def create_all(filling):
    for table in TABLES:
        filling.run(f"CREATE TABLE {table} (id int PRIMARY KEY)", f"INSERT INTO {table} VALUES (1)")


def created_by(call):
    return json.loads(call.body)["name"] if call.method == "POST" and call.path.endswith("/tables") else None


def kind_of(call):
    if created_by(call) in TABLES:
        return "create"
    if any(call.commits_to(table) for table in TABLES):
        return "commit"
    return "load" if call.method == "GET" and call.path.split("?")[0].split("/")[-1] in TABLES else None


def test_tables_are_loaded_created_and_committed_to_side_by_side(proxy, proxied):
    together = 10
    barriers = {kind: threading.Barrier(together, timeout=15) for kind in ("load", "create", "commit")}
    counts = defaultdict(itertools.count)

    def hold_the_first(call):
        if (kind := kind_of(call)) and next(counts[kind]) < together:
            barriers[kind].wait()
        return call.forward()

    proxy.answer = hold_the_first
    proxied.configure(sink={"commit_interval": "1h"})
    create_all(proxied)
    proxied.catch_up()
    assert set(counts) >= set(barriers)
    assert [kind for kind, barrier in barriers.items() if barrier.broken] == []
    assert all(proxied.is_equal(table) for table in TABLES)


def test_a_table_that_cannot_be_created_is_paused_alone(proxy, proxied):
    proxy.answer = lambda call: (403, {}) if created_by(call) == "t7" else call.forward()
    create_all(proxied)
    assert f"would not create {proxied.name('t7')}" in proxied.paused()
    assert all(proxied.is_equal(table) for table in TABLES if table != "t7")
    proxy.answer = lambda call: call.forward()
    proxied.catch_up()
    proxied.assert_verified()
