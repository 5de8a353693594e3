"""Iceberg's Java library, in one process that serves every request, and another for those that are timed."""

import atexit
import fcntl
import hashlib
import json
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from lab.host import ROOT, server_program

HERE = Path(__file__).parent


def class_path(project: Path, source: str) -> str:
    """Of one source file and what its pom.xml asks for. It is fetched and compiled once."""
    digest = hashlib.sha256((project / "pom.xml").read_bytes() + (project / source).read_bytes()).hexdigest()
    folder = ROOT / "build" / "java" / digest[:12]
    folder.mkdir(parents=True, exist_ok=True)
    listing = folder / "class-path"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / source).with_suffix(".class").exists():
            goal = ["dependency:build-classpath", f"-Dmdep.outputFile={listing}"]
            # The machine's own Maven comes first, as it knows the mirrors and certificates to use there.
            path = {"PATH": f"{os.environ['PATH']}:{server_program('')}"}
            subprocess.run(
                ["mvn", "-q", "-B", "-U", "-f", project / "pom.xml", *goal], check=True, env=os.environ | path
            )
            compiler = [server_program("javac"), "-proc:none", "-cp", listing.read_text(), "-d", str(folder)]
            subprocess.run([*compiler, project / source], check=True)
    return f"{folder}:{listing.read_text()}"


@cache
def _process(quick_start: bool) -> subprocess.Popen[bytes]:
    command = [
        server_program("java"),
        "-XX:+UseSerialGC",
        *(["-XX:TieredStopAtLevel=1"] if quick_start else []),
        "-cp",
        class_path(HERE, "Reference.java"),
        "Reference",
    ]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    atexit.register(process.kill)
    return process


def ask(**request: object) -> Any:
    process = _process(quick_start=request["action"] != "time")
    assert process.stdin
    assert process.stdout
    process.stdin.write(json.dumps(request).encode() + b"\n")
    process.stdin.flush()
    answer = json.loads(process.stdout.readline())
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return answer["result"]
