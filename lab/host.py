"""Ports, programs and waiting."""

import os
import random
import re
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOOPBACK = "127.0.0.1"
MOST_RESERVATIONS = 500

_reservations: list[socket.socket] = []


def server_program(name: str) -> str:
    return str(Path(os.environ["LOGWAKE_SERVERS"]) / "bin" / name)


def free_port() -> int:
    """A port below those that the kernel hands to clients, so that it is still free at a restart."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        # A port looks free until its server starts, so a name that ends with this process reserves it.
        reservation = socket.socket(socket.AF_UNIX)
        with socket.socket() as probe:
            try:
                reservation.bind(f"\0logwake-port-{port}")
                probe.bind((LOOPBACK, port))
            except OSError:
                reservation.close()
                continue
        _reservations.append(reservation)
        if len(_reservations) > MOST_RESERVATIONS:
            _reservations.pop(0).close()
        return port


def mebibytes(process_id: int, field: str) -> float:
    """Zero once the process is ending."""
    found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{process_id}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def peak_mebibytes(process_id: int) -> float:
    return mebibytes(process_id, "VmHWM")


def open_sockets(process_id: int) -> int:
    """Zero if one closes while they are counted."""
    with suppress(OSError):
        return sum(
            str(file.readlink()).startswith("socket:") for file in Path(f"/proc/{process_id}/fd").iterdir()
        )
    return 0


def wait_until(condition: Callable[[], object], what: str, seconds: float = 60) -> None:
    """A condition can cost a process, so it is asked less often as the wait grows long."""
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        if waited > seconds:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(min(max(0.03, waited / 8), 0.4))
