"""A PostgreSQL backlog into Kafka, beside the same into files, and out of Kafka again."""

import json
import shutil

from bench import orders
from bench.from_postgres import DATABASE, database, pipeline, require_equal
from bench.rig import Result, Rig, Run, against
from lab.kafka import Kafka

FORMATS: dict[str, dict[str, object]] = {
    "Debezium's format": {},
    "no schemas": {"schemas": False},
    "JSON": {"format": "json"},
}


def backlog(rig: Rig, count: int) -> list[Result]:
    folder = rig.folder / "kafka"
    with (
        Kafka(folder, quick_start=False) as broker,
        database(rig.origin) as source,
        database(rig.postgres) as sink,
    ):
        commands = {"files": pipeline(rig, f"file:{folder / 'lines'}")}
        for number, (name, settings) in enumerate(FORMATS.items()):
            (folder / f"{number}.json").write_text(json.dumps({"name": f"p{number}", "sink": settings}))
            commands[name] = ["-c", str(folder / f"{number}.json"), *pipeline(rig, broker.url)]
        commands["onward"] = ["--from", f"{broker.url}/p0", "--to", rig.postgres.url(DATABASE)]

        orders.load(source, count)
        copies = {name: rig.run("run", "--once", *command) for name, command in commands.items()}
        runs: dict[str, list[Run]] = {name: [] for name in commands}
        for _ in range(rig.repeats):
            orders.change(source, count, count)
            for name, command in commands.items():
                runs[name].append(rig.run("run", "--once", *command))
        require_equal(source, sink)
    shutil.rmtree(folder)

    files = [run.seconds for run in runs["files"]]
    first = next(iter(FORMATS))
    changes = f"Backlog of {count:,} changes"
    return [
        against(
            f"Copy of {count:,} rows, PostgreSQL to Kafka",
            count,
            [copies[first]],
            "into files",
            [copies["files"].seconds],
            None,
        ),
        *(
            against(f"{changes}, PostgreSQL to Kafka, {name}", count, runs[name], "into files", files, 0.7)
            for name in FORMATS
        ),
        against(
            f"{changes}, Kafka to PostgreSQL",
            count,
            runs["onward"],
            "into Kafka",
            [run.seconds for run in runs[first]],
            None,
        ),
    ]
