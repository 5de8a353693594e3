"""Every command on 200 tables, with one side 10 ms away, beside the same on loopback."""

from collections import defaultdict
from collections.abc import Callable, Container
from contextlib import AbstractContextManager
from statistics import median

from bench import origins, targets
from bench.origins import Origin
from bench.result import Mark, Result, Run
from bench.rig import Rig
from bench.targets import ROUND_TRIP, Target
from lab import logwake
from lab.relay import Relay

TABLES = 200
ROWS = 5000
TURNS = 125

# Only the first two have a target.
COMMANDS = {
    "copy": ["run", "--once"],
    "backlog": ["run", "--once"],
    "start-up": ["run", "--once"],
    "`status`": ["status"],
    "`check`": ["check"],
    "`verify`": ["verify"],
    "`resync`": ["resync", "*"],
}

SOURCES: dict[str, Callable[[Rig, int, int], AbstractContextManager[Origin]]] = {
    "PostgreSQL": origins.in_postgres,
    "MySQL": origins.in_mysql,
    "MongoDB": origins.in_mongodb,
}

type Pipeline = Callable[[str], list[str]]  # The arguments of a new one with this name.


def compare(
    rig: Rig,
    path: str,
    near: Pipeline,
    far: Pipeline,
    change: Callable[[], object],
    skips: Container[str] = (),
) -> list[Result]:
    times: dict[tuple[str, str], list[Run]] = defaultdict(list)

    def time(step: str) -> None:
        command, *more = COMMANDS[step]
        for side, arguments in pipelines.items():
            times[step, side].append(rig.run(command, *arguments, *more))

    pipelines: dict[str, list[str]] = {}
    for repeat in range(rig.repeats):
        for arguments in pipelines.values():
            logwake.run("drop", *arguments, seconds=600).check_returncode()
        pipelines = {"near": near(f"near{repeat}"), "far": far(f"far{repeat}")}
        time("copy")
    for _ in range(rig.repeats):
        change()
        time("backlog")
    for step in list(COMMANDS)[2:]:
        if step not in skips:
            time(step)

    def result(step: str) -> Result:
        loopback = [run.seconds for run in times[step, "near"]]
        most = 1.5 * median(loopback) + 2 if step in ("copy", "backlog") else None
        limit = Mark("on loopback", loopback)
        return Result(f"{path}, {step}", None, times[step, "far"], limit=limit, most_seconds=most)

    return [result(step) for step in COMMANDS if step not in skips]


def sizes(scale: float) -> tuple[int, int]:
    """Each table's rows, and the turns of a backlog."""
    return max(int(ROWS * scale), 10), max(int(TURNS * scale), 1)


def into(rig: Rig, target: Target, source_url: str, is_far: bool = False) -> Pipeline:
    place = target.far_place if is_far else target.place
    return lambda name: place(name).arguments(rig.folder, name, source_url)


def far_sink(system: str, rig: Rig, scale: float) -> list[Result]:
    rows, turns = sizes(scale)
    with origins.in_postgres(rig, TABLES, rows) as origin, targets.REMOTE[system](rig) as target:
        near, far = into(rig, target, origin.url), into(rig, target, origin.url, is_far=True)
        results = compare(rig, f"PostgreSQL to a far {system}", near, far, lambda: origin.change(turns))
    for result in results:
        result.memory_limit = target.memory_limit
    return results


def far_source(system: str, rig: Rig, scale: float) -> list[Result]:
    rows, turns = sizes(scale)
    with (
        SOURCES[system](rig, TABLES, rows) as origin,
        Relay.to(origin.url, ROUND_TRIP) as relay,
        targets.postgres(rig) as target,
    ):
        near, far = into(rig, target, origin.url), into(rig, target, relay.before(origin.url))
        return compare(rig, f"A far {system} to PostgreSQL", near, far, lambda: origin.change(turns))


def far_topics(rig: Rig, scale: float) -> list[Result]:
    """Its copy is the first read of the topics. They have no rows to verify against or resync from."""
    rows, turns = sizes(scale)
    with (
        origins.in_postgres(rig, TABLES, rows) as origin,
        targets.kafka(rig) as broker,
        targets.postgres(rig) as target,
    ):
        topics = broker.place("published")
        publish = ["run", "--once", *topics.arguments(rig.folder, "published", origin.url)]

        def change() -> None:
            origin.change(turns)
            rig.run(*publish)

        rig.run(*publish)
        near, far = into(rig, target, topics.url), into(rig, target, broker.from_afar(topics.url))
        return compare(rig, "A far Kafka to PostgreSQL", near, far, change, skips=("`verify`", "`resync`"))
