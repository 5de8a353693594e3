"""Debezium's embedded engine, from a database to JSON Lines."""

import subprocess
import time
from pathlib import Path

from bench.result import Mark, Run
from lab import debezium
from lab.host import peak_mebibytes, server_program
from lab.java import class_path

HERE = Path(__file__).parent

# The heap that Kafka Connect starts with.
JAVA = [server_program("java"), "-Xms256M", "-Xmx2G"]

# Larger batches than its defaults, and no schema in each event: both make it faster.
SETTINGS = {
    "topic.prefix": "peer",
    "converter.schemas.enable": "false",
    "tombstones.on.delete": "false",
    "max.batch.size": "8192",
    "max.queue.size": "32768",
}


def as_peer(runs: list[Run], target: float) -> Mark:
    return Mark("Debezium", [run.seconds for run in runs], target, max(run.mebibytes for run in runs))


class Debezium:
    def __init__(self, folder: Path, source: dict[str, object]):
        self._folder = folder
        self._classes = ["-cp", class_path(HERE, "ToLines.java")]
        debezium.write_settings(folder, SETTINGS | source)

    def read(self, events: int) -> Run:
        """Its start-up and shutdown do not count."""
        lines = self._folder / "lines"
        command = [*JAVA, *self._classes, "ToLines", str(self._folder / "settings"), str(lines), str(events)]
        peak = 0.0
        with (
            (self._folder / "log").open("w+") as log,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as java,
        ):
            while java.poll() is None:
                peak = max(peak, peak_mebibytes(java.pid))
                time.sleep(0.05)
            if java.returncode != 0:
                raise RuntimeError((self._folder / "log").read_text())
            seconds = float(java.communicate()[0].split()[-1])
        lines.unlink()
        return Run(seconds, peak)
