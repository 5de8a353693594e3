"""The first copy, from one replica set to another."""

import subprocess

from bench.result import Mark, Result
from bench.rig import Rig, mongodump
from lab import shop
from lab.host import server_program
from lab.mongo import ReplicaSet

DATABASE = "twin"


def dump_and_restore(source_url: str, target_url: str) -> None:
    with subprocess.Popen(mongodump(source_url), stdout=subprocess.PIPE) as dumping:
        restore = [server_program("mongorestore"), "--quiet", "--archive", target_url]
        subprocess.run(restore, stdin=dumping.stdout, check=True)


def copy(rig: Rig, count: int) -> list[Result]:
    shop.load(rig.mongo.client[DATABASE], count)
    source_url = rig.mongo.url(DATABASE)
    runs, peers = [], []
    with ReplicaSet(rig.folder / "target", arguments=["--oplogSize", "20000"]) as target:

        def count_and_clear() -> None:
            arrived = target.client[DATABASE].orders.count_documents({})
            if arrived != count:
                raise RuntimeError(f"{arrived} of {count} documents arrived")
            target.client.drop_database(DATABASE)
            target.client.admin.command("fsync")

        for _ in range(rig.repeats):
            peers.append(rig.timed(lambda: dump_and_restore(source_url, target.url(""))))
            count_and_clear()
            runs.append(
                rig.run(
                    "run", "--once", "--table", "orders", "--from", source_url, "--to", target.url(DATABASE)
                )
            )
            count_and_clear()
    limit = Mark("mongodump to nowhere", [rig.to_nowhere(mongodump(source_url))])
    rig.mongo.client.drop_database(DATABASE)
    return [
        Result(
            "MongoDB to MongoDB, copy",
            count,
            runs,
            Mark("mongodump piped to mongorestore", peers, 1.0),
            limit,
        )
    ]
