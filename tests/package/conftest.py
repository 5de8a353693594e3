import fcntl
import os
import subprocess

import pytest

from lab.host import ROOT
from tests.package.authority import Authority
from tests.package.machine import Machine


@pytest.fixture(scope="session")
def dev():
    """Runs ./dev. Its packaging commands share one tree, so the workers take turns."""

    def run(*arguments, cwd=ROOT):
        with (ROOT / "build" / "tree.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            hurried = os.environ | {"PIGZ": "--fast"}
            return subprocess.check_output(
                [ROOT / "dev", *arguments], cwd=cwd, env=hurried, text=True
            ).strip()

    return run


@pytest.fixture(scope="session")
def unpacked(dev, tmp_path_factory, worker_id):
    """The tarball, which is made and unpacked once for all workers."""
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "unpacked"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            tarball = dev("package", "tarball")
            folder.mkdir()
            subprocess.run(["tar", "-xzf", tarball, "-C", folder, "--strip-components=1"], check=True)
    return folder


@pytest.fixture
def machine(unpacked, tmp_path):
    return Machine(unpacked, tmp_path / "root")


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def other_authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("other_authority"))
