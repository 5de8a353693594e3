"""Prints a Markdown table of Logwake beside its peer and its limit, with peak memory."""

import argparse
import fnmatch
import itertools
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import (
    backlog,
    chart,
    copy,
    delay,
    distance,
    from_mysql,
    from_postgres,
    growth,
    latency,
    paused,
    poll,
    query,
    subscription,
    targets,
    to_iceberg,
    to_kafka,
    to_mongodb,
)
from bench.result import HEADING, Result
from bench.rig import Rig
from bench.shapes import SHAPES, Shape
from lab.mongo import ReplicaSet
from lab.postgres import LOGICAL, Postgres, connect

# Large enough that no checkpoint or oplog wrap falls inside a measurement.
POSTGRES_SETTINGS = ["max_wal_size=16GB", "shared_buffers=1GB", "checkpoint_timeout=1h"]
POSTGRES_SETTINGS += ["wal_retrieve_retry_interval=10ms"]  # So that a subscription starts at once.
POSTGRES_SETTINGS += ["fsync=on"]
MONGO_ARGUMENTS = ["--oplogSize", "20000"]


type Workload = Callable[[Rig, float], list[Result]]


def backlog_of(shape: type[Shape], rig: Rig, scale: float) -> list[Result]:
    return subscription.backlog(rig, shape(scale), int(shape.changes * scale))


WORKLOADS: dict[str, Workload] = {
    "copy": lambda rig, scale: copy.measure(rig, int(1_000_000 * scale)),
    "backlog": lambda rig, scale: backlog.of_orders(
        rig, int(300_000 * scale), int(1_000_000 * min(scale, 1))
    ),
    "backlog-large": lambda rig, scale: backlog.of_large_documents(
        rig, int(300_000 * scale), int(100_000 * min(scale, 1))
    ),
    "latency": lambda rig, _: latency.measure(rig, seconds=20),
    "mongodb-copy": lambda rig, scale: to_mongodb.copy(rig, int(1_000_000 * scale)),
    "reconcile": lambda rig, scale: poll.reconcile(rig, int(10_000_000 * scale)),
    "query": lambda rig, scale: query.measure(rig, int(1_000_000 * scale)),
    "postgres-copy": lambda rig, scale: from_postgres.copy(rig, int(3_000_000 * scale)),
    **{f"postgres-backlog-{name}": partial(backlog_of, shape) for name, shape in SHAPES.items()},
    "delay": lambda rig, _: delay.across_distances(rig),
    "delay-copy": lambda rig, scale: delay.beside_a_copy(rig, int(3_000_000 * scale)),
    **{f"far-sink-{system.lower()}": partial(distance.far_sink, system) for system in targets.REMOTE},
    **{f"far-source-{system.lower()}": partial(distance.far_source, system) for system in distance.SOURCES},
    "far-source-kafka": distance.far_topics,
    **{f"tables-{system.lower()}": partial(growth.tables, system) for system in growth.SINKS},
    "keyless-delete": lambda rig, scale: growth.keyless_delete(rig, int(3_000_000 * scale)),
    "large-value": lambda rig, _: growth.large_value(rig),
    "kafka-copy": lambda rig, scale: to_kafka.copy(rig, int(3_000_000 * scale)),
    "paused": lambda rig, scale: paused.measure(rig, int(1_000_000 * scale)),
    "debezium": lambda rig, scale: from_postgres.beside_debezium(rig, int(1_000_000 * scale)),
    "kafka": lambda rig, scale: to_kafka.backlog(rig, int(1_000_000 * scale)),
    "iceberg-postgres": lambda rig, scale: to_iceberg.from_postgres(
        rig, int(3_000_000 * scale), int(1_000_000 * min(scale, 1))
    ),
    "iceberg-mysql": lambda rig, scale: from_mysql.into_iceberg(
        rig, int(3_000_000 * scale), int(1_000_000 * min(scale, 1))
    ),
    "debezium-mysql": lambda rig, scale: from_mysql.beside_debezium(rig, int(1_000_000 * scale)),
    "iceberg-mongodb": lambda rig, scale: to_iceberg.from_mongodb(rig, int(1_000_000 * scale)),
    "iceberg-churn": lambda rig, scale: to_iceberg.churn(rig, int(1_000_000 * scale), commits=1000),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "workload", nargs="*", help=f"names or patterns; default: all of {', '.join(WORKLOADS)}"
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="multiplies the size of the copy and the backlog"
    )
    parser.add_argument("--repeats", type=int, default=3, help="the median of this many runs counts")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the rates, as SVG")
    options = parser.parse_args()
    chosen = [fnmatch.filter(WORKLOADS, pattern) for pattern in options.workload or ["*"]]
    if not all(chosen):
        parser.error(f"no workload matches {options.workload[chosen.index([])]}")

    print(HEADING)
    results = []
    with (
        tempfile.TemporaryDirectory() as folder,
        ReplicaSet(Path(folder), arguments=MONGO_ARGUMENTS) as mongo,
        Postgres([*POSTGRES_SETTINGS, *LOGICAL]) as origin,
        Postgres(POSTGRES_SETTINGS) as postgres,
        connect(postgres.create_database("warehouse")) as warehouse,
    ):
        rig = Rig(Path(folder), mongo, origin, postgres, warehouse, options.repeats)
        for name in itertools.chain(*chosen):
            for result in WORKLOADS[name](rig, options.scale):
                print(result.row(), flush=True)
                results.append(result)
                if options.chart and result.count:
                    chart.draw(results, options.chart)


if __name__ == "__main__":
    main()
