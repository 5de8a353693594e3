"""A PostgreSQL backlog into Kafka, beside the same into files, and out of Kafka again."""

import json
import shutil

from bench import orders
from bench.from_postgres import DATABASE, database, pipeline, require_equal
from bench.result import Mark, Result, Run
from bench.rig import Rig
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

    files = Mark("Logwake to files", [run.seconds for run in runs["files"]], 0.7)
    first = next(iter(FORMATS))
    return [
        Result(
            "PostgreSQL to Kafka, copy",
            count,
            [copies[first]],
            limit=Mark(files.name, [copies["files"].seconds]),
        ),
        *(
            Result(f"PostgreSQL to Kafka, backlog, {name}", count, runs[name], limit=files)
            for name in FORMATS
        ),
        Result(
            "Kafka to PostgreSQL, backlog",
            count,
            runs["onward"],
            limit=Mark("Logwake to Kafka", [run.seconds for run in runs[first]]),
        ),
    ]
