"""A reconciling pass, which has to find three changes among many documents."""

import shutil
import subprocess

from bench.rig import Result, Rig, against, mongodump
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

    def take_lines() -> int:
        files = list(folder.glob("*/*.jsonl"))
        lines = sum(file.read_bytes().count(b"\n") for file in files)
        for file in files:
            file.unlink()
        return lines

    first = rig.run(*pipeline)
    if take_lines() != count:
        raise RuntimeError("the copy is not whole")
    runs, limits = [], []
    for turn in range(rig.repeats):
        orders.delete_one({})
        orders.update_one({}, {"$set": {"turn": turn}})
        orders.insert_one({"_id": turn})
        limits.append(
            rig.timed(lambda: subprocess.run(mongodump(url), stdout=subprocess.DEVNULL, check=True))
        )
        runs.append(rig.run(*pipeline))
        if (lines := take_lines()) != 3:
            raise RuntimeError(f"{lines} lines tell of three changes")
    shutil.rmtree(folder)
    rig.mongo.client.drop_database(DATABASE)
    reference = "mongodump to nowhere"
    return [
        against(
            f"Polled copy of {count:,} documents to files, and a pass",
            count,
            [first],
            reference,
            limits,
            None,
        ),
        against("A restart and a reconciling pass over them", count, runs, reference, limits, None),
    ]
