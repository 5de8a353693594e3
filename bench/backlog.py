"""A backlog of changes, beside reading the same change stream without decoding it."""

import itertools
import random

from bson import CodecOptions, Int64, Timestamp
from bson.raw_bson import RawBSONDocument
from pymongo import WriteConcern

from bench.result import Mark, Result
from bench.rig import Rig
from lab import shop

DATABASE = "changed"
TOKEN = b"\x03postBatchResumeToken\x00"


def latest_write(rig: Rig) -> Timestamp:
    time: Timestamp = rig.mongo.client.admin.command("hello")["lastWrite"]["opTime"]["ts"]
    return time


def read_stream(rig: Rig, start: Timestamp, end: Timestamp) -> None:
    """Looks only at each batch's last bytes, for the time in its resume token."""
    database = rig.mongo.client[DATABASE]
    raw = CodecOptions(document_class=RawBSONDocument)
    with rig.mongo.client.start_session() as session:
        watch = {
            "aggregate": 1,
            "pipeline": [{"$changeStream": {"startAtOperationTime": start}}],
            "cursor": {"batchSize": 0},
        }
        more = {
            "getMore": Int64(database.command(watch, session=session)["cursor"]["id"]),
            "collection": "$cmd.aggregate",
            "maxTimeMS": 1,
        }
        reached = 0
        while reached < (end.time << 32 | end.inc):
            tail = bytes(database.command(more, session=session, codec_options=raw).raw[-1024:])
            token = tail[tail.rindex(TOKEN) :]
            reached = int(token[token.index(b"_data\0") + 12 :][:16], 16)


def measure(rig: Rig, count: int, orders: int) -> list[Result]:
    database = rig.mongo.client[DATABASE]
    shop.load(database, orders)
    rig.catch_up(DATABASE)
    changes = shop.order_changes(orders, random.Random(2))
    hasty = database.orders.with_options(write_concern=WriteConcern(w=1))
    runs, limits = [], []
    for _ in range(rig.repeats):
        start = latest_write(rig)
        for writes in itertools.batched(itertools.islice(changes, count), 200, strict=False):
            hasty.bulk_write(list(writes), ordered=False)
        end = latest_write(rig)
        limits.append(rig.timed(lambda: read_stream(rig, start, end)))  # noqa: B023
        runs.append(rig.catch_up(DATABASE))
        rig.require_equal_counts(DATABASE)
    rig.forget(DATABASE)
    rig.mongo.client.drop_database(DATABASE)

    limit = Mark("the change stream, not decoded", limits, 0.7)
    return [Result("MongoDB to PostgreSQL, backlog", count, runs, limit=limit)]
