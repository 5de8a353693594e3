"""The first copy, into PostgreSQL and into files, and the check of it."""

import shutil
import subprocess

from bench.rig import Result, Rig, against, mongodump
from lab import shop
from lab.host import server_program

DATABASE = "copied"


def load_ready_rows(rig: Rig) -> float:
    with (rig.folder / "rows").open("rb") as rows:
        return rig.timed(
            lambda: subprocess.run(rig.psql("COPY ready FROM STDIN (FORMAT binary)"), stdin=rows, check=True)
        )


def export_and_load(rig: Rig, count: int) -> float:
    rig.warehouse.execute("CREATE TABLE exported (document jsonb)")
    export = [
        server_program("mongoexport"),
        "--quiet",
        "-c",
        "orders",
        f"--limit={count}",
        rig.mongo.url(DATABASE),
    ]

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
    exported = min(count, 200_000)
    peer = export_and_load(rig, exported) * count / exported
    rig.forget(DATABASE)
    rig.warehouse.execute("DROP TABLE ready, exported")
    (rig.folder / "rows").unlink()

    workload = f"Copy of {count:,} documents to PostgreSQL"
    return [
        against(workload, count, runs, "binary COPY of ready-made rows", limits, 0.8),
        against(workload, count, runs, "mongoexport piped to COPY", [peer], None),
        against("`verify` of that mirror", count, checks, "the copy", [run.seconds for run in runs], 0.7),
    ]


def into_files(rig: Rig, count: int) -> Result:
    url, folder = rig.mongo.url(DATABASE), rig.folder / "files"
    dump = mongodump(url)
    runs, limits = [], []
    for _ in range(rig.repeats):
        limits.append(rig.timed(lambda: subprocess.run(dump, stdout=subprocess.DEVNULL, check=True)))
        runs.append(rig.run("run", "--once", "--from", url, "--to", f"file:{folder}"))
        lines = sum(file.read_bytes().count(b"\n") for file in folder.glob("*/*.jsonl"))
        if lines != count:
            raise RuntimeError(f"{lines} lines hold {count} documents")
        shutil.rmtree(folder)
    return against(f"Copy of {count:,} documents to files", count, runs, "mongodump to nowhere", limits, 0.5)


def measure(rig: Rig, count: int) -> list[Result]:
    shop.load(rig.mongo.client[DATABASE], count)
    results = [*into_postgres(rig, count), into_files(rig, count)]
    rig.mongo.client.drop_database(DATABASE)
    return results
