"""A reconciling pass, which has to find three changes among many documents."""

import shutil

from bench.result import Mark, Result
from bench.rig import Rig, mongodump, take_lines
from lab import shop

DATABASE = "polled"


def reconcile(rig: Rig, count: int) -> list[Result]:
    shop.load(rig.mongo.client[DATABASE], count)
    orders, url, folder = rig.mongo.client[DATABASE].orders, rig.mongo.url(DATABASE), rig.folder / "polled"
    pipeline = [
        "run",
        "--once",
        "--read",
        "poll",
        "--table",
        "orders",
        "--from",
        url,
        "--to",
        f"file:{folder}",
    ]

    first = rig.run(*pipeline)
    take_lines(folder, count)
    orders.delete_one({})
    orders.update_one({}, {"$set": {"changed": True}})
    orders.insert_one({"_id": 0})
    limit = Mark("mongodump to nowhere", [rig.to_nowhere(mongodump(url))])
    second = rig.run(*pipeline)
    take_lines(folder, 3)
    shutil.rmtree(folder)
    rig.mongo.client.drop_database(DATABASE)
    return [
        Result("MongoDB polled to files, copy and a pass", count, [first], limit=limit),
        Result("MongoDB polled to files, a restart and a pass", count, [second], limit=limit),
    ]
