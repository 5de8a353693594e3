"""SQL over a collection: an aggregate that reads all of it, and a lookup."""

from bench.result import Mark, Result
from bench.rig import Rig, mongodump
from lab import logwake, shop

DATABASE = "queried"
AGGREGATE = "SELECT status, count(*), sum(total), max(placed_at) FROM orders GROUP BY 1"


def measure(rig: Rig, count: int) -> list[Result]:
    database = rig.mongo.client[DATABASE]
    shop.load(database, count)
    url = rig.mongo.url(DATABASE)
    key = next(database.orders.find().skip(count // 2).limit(1))["_id"]
    lookup = f"SELECT * FROM orders WHERE _id = '{key}'"
    counted = logwake.run("query", "--from", url, f"SELECT sum(#2) FROM ({AGGREGATE}); {lookup}").stdout
    if counted.splitlines()[1] != str(count) or str(key) not in counted:
        raise RuntimeError(f"wrong answers:\n{counted}")

    scans, dumps, lookups = [], [], []
    for _ in range(rig.repeats):
        dumps.append(rig.to_nowhere(mongodump(url)))
        scans.append(rig.run("query", "--from", url, AGGREGATE))
        lookups.append(rig.run("query", "--from", url, lookup))
    rig.mongo.client.drop_database(DATABASE)

    return [
        Result("`query`, an aggregate", count, scans, limit=Mark("mongodump to nowhere", dumps, 1.0)),
        Result("`query`, a lookup by `_id`", None, lookups, most_seconds=0.5),
    ]
