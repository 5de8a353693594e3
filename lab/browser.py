"""Headless Chromium."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selenium.webdriver import Chrome, ChromeOptions, ChromeService

from lab.host import LOOPBACK

ARGUMENTS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
    "--window-size=1180,900",
]


def prefix() -> Path | None:
    return Path(os.environ["LOGWAKE_CHROMIUM"], "usr") if os.environ.get("LOGWAKE_CHROMIUM") else None


@contextmanager
def chromium(usr: Path) -> Iterator[Chrome]:
    options = ChromeOptions()
    options.binary_location = str(usr / "lib/chromium/chromium")
    for argument in ARGUMENTS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    folders = [
        usr / "lib/x86_64-linux-gnu",
        usr / "lib/x86_64-linux-gnu/pulseaudio",
        usr.parent / "lib/x86_64-linux-gnu",
    ]
    environment = {**os.environ, "LD_LIBRARY_PATH": ":".join(map(str, folders))}
    with Chrome(options, ChromeService(str(usr / "bin/chromedriver"), env=environment)) as browser:
        yield browser
