"""SeaweedFS on the loopback address, as S3 and as an Iceberg REST catalog."""

import json
import signal
import subprocess
import urllib.request
from pathlib import Path

from lab.host import LOOPBACK, free_port, server_program, wait_until
from lab.serial_catalog import SerialCatalog
from lab.server import Server

KEY_ID = "logwake"
SECRET = "only-for-tests"
BUCKET = "lake"
PLAIN_BUCKET = "plain"  # A table bucket refuses deletion vectors, by their file names.
REGION = "us-east-1"


class Seaweed(Server):
    def __init__(self, folder: Path):
        self.folder = folder
        (folder / "data").mkdir(parents=True)
        identity = {"name": "admin", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}]}
        identity["actions"] = ["Admin", "Read", "Write", "List", "Tagging"]
        (folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
        names = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        ]
        self._ports = {name: free_port() for name in [*names, "s3.port.iceberg"]}
        self.s3_url = f"http://{LOOPBACK}:{self._ports['s3.port']}"
        self._catalog_port = free_port()
        self.catalog_url = f"http://{LOOPBACK}:{self._catalog_port}"
        self.start()
        self._shell(f"s3tables.bucket -create -name {BUCKET} -account 000000000000")
        self._shell(f"s3.bucket.create -name {PLAIN_BUCKET}")

    def start(self) -> None:
        options = {"ip": LOOPBACK, "ip.bind": LOOPBACK, "s3.ip.bind": LOOPBACK, "master.telemetry": "false"}
        options |= {"dir": "data", "s3.config": "keys.json", "master.electionTimeout": "200ms"}
        options |= {"volume.max": "200", "master.volumeSizeLimitMB": "1024"}
        options |= {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"}
        flags = [f"-{name}={value}" for name, value in (options | self._ports).items()]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [server_program("weed"), "server", "-filer", "-s3", *flags],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._catalog = SerialCatalog(self._catalog_port, self._ports["s3.port.iceberg"])
        wait_until(self._answers, f"SeaweedFS in {self.folder}")

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"weed ended:\n{(self.folder / 'log').read_text()[-2000:]}")
        try:
            urllib.request.urlopen(f"{self.catalog_url}/v1/config", timeout=1).close()
        except OSError as fault:
            return hasattr(fault, "code")
        return True

    def _shell(self, command: str) -> None:
        master = f"{LOOPBACK}:{self._ports['master.port']}.{self._ports['master.port.grpc']}"
        shell = [server_program("weed"), "shell", f"-master={master}"]
        subprocess.run(shell, input=command, text=True, check=True, capture_output=True, timeout=60)

    def stop(self) -> None:
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        self._catalog.close()
        for port in self._ports.values():
            for socket in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket.unlink()
