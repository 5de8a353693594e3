"""The first copy, into PostgreSQL and into files, and the check of it."""

import shutil
import subprocess

from bench.result import Mark, Result
from bench.rig import Rig, mongodump, take_lines
from lab import shop
from lab.host import server_program

DATABASE = "copied"
MOST_EXPORTED = 200_000


def load_ready_rows(rig: Rig) -> float:
    with (rig.folder / "rows").open("rb") as rows:
        return rig.timed(
            lambda: subprocess.run(rig.psql("COPY ready FROM STDIN (FORMAT binary)"), stdin=rows, check=True)
        )


def mongoexport(rig: Rig, count: int) -> list[str]:
    return [
        server_program("mongoexport"),
        "--quiet",
        "-c",
        "orders",
        f"--limit={count}",
        rig.mongo.url(DATABASE),
    ]


def export_and_load(rig: Rig, count: int) -> float:
    rig.warehouse.execute("CREATE TABLE exported (document jsonb)")
    export = mongoexport(rig, count)

    def pipe() -> None:
        with subprocess.Popen(export, stdout=subprocess.PIPE) as exporting:
            load = rig.psql(r"COPY exported FROM STDIN (FORMAT csv, QUOTE E'\x01', DELIMITER E'\x02')")
            subprocess.run(load, stdin=exporting.stdout, check=True)

    return rig.timed(pipe)


def into_postgres(rig: Rig, count: int) -> list[Result]:
    rig.catch_up(DATABASE)
    rig.warehouse.execute(f"CREATE TABLE ready (LIKE {DATABASE}.orders INCLUDING ALL)")
    with (rig.folder / "rows").open("wb") as rows:
        in_order = f"COPY (SELECT * FROM {DATABASE}.orders ORDER BY _id) TO STDOUT (FORMAT binary)"
        subprocess.run(rig.psql(in_order), stdout=rows, check=True)

    runs, limits, checks = [], [], []
    for _ in range(rig.repeats):
        rig.forget(DATABASE)
        limits.append(load_ready_rows(rig))
        rig.warehouse.execute("TRUNCATE ready")
        runs.append(rig.catch_up(DATABASE))
        checks.append(rig.run("verify", *rig.pipeline(DATABASE)))
    exported = min(count, MOST_EXPORTED)
    peer = export_and_load(rig, exported) * count / exported
    rig.forget(DATABASE)
    rig.warehouse.execute("DROP TABLE ready, exported")
    (rig.folder / "rows").unlink()

    return [
        Result(
            "MongoDB to PostgreSQL, copy",
            count,
            runs,
            Mark("mongoexport piped to COPY", [peer]),
            Mark("COPY of ready-made rows", limits, 0.8),
        ),
        Result(
            "`verify` of that mirror",
            count,
            checks,
            limit=Mark("the copy", [run.seconds for run in runs], 0.7),
        ),
    ]


def into_files(rig: Rig, count: int) -> Result:
    url, folder = rig.mongo.url(DATABASE), rig.folder / "files"
    dump = mongodump(url)
    runs, limits = [], []
    for _ in range(rig.repeats):
        limits.append(rig.to_nowhere(dump))
        runs.append(rig.run("run", "--once", "--from", url, "--to", f"file:{folder}"))
        take_lines(folder, count)
        shutil.rmtree(folder)
    exported = min(count, MOST_EXPORTED)
    peer = Mark("mongoexport", [rig.to_nowhere(mongoexport(rig, exported)) * count / exported])
    return Result("MongoDB to files, copy", count, runs, peer, Mark("mongodump to nowhere", limits, 0.5))


def measure(rig: Rig, count: int) -> list[Result]:
    shop.load(rig.mongo.client[DATABASE], count)
    results = [*into_postgres(rig, count), into_files(rig, count)]
    rig.mongo.client.drop_database(DATABASE)
    return results
