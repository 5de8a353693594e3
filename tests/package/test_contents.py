import os
import re
import subprocess

import pytest

from lab import logwake
from lab.host import ROOT
from tests.package.machine import Machine

ZONED = "SELECT strftime(timezone('Asia/Tokyo', TIMESTAMPTZ '2020-01-01 00:00:00+00'), '%H') AS hour"


def test_it_tells_its_version_and_knows_time_zones_with_none_on_the_machine(machine, mirror):
    assert machine.run("--version") == logwake.run("--version").stdout
    assert machine.run("query", "--from", mirror.source_url, ZONED).split() == ["hour", "09"]


def test_no_file_names_the_build_environment(unpacked):
    cache = (ROOT / "build/CMakeCache.txt").read_text()
    environment = re.search(r"^CMAKE_PREFIX_PATH:PATH=(.*)", cache, re.MULTILINE)[1]
    found = subprocess.run(["grep", "-rlF", environment, unpacked], capture_output=True, text=True)
    assert (found.returncode, found.stdout) == (1, "")


def test_linked_and_compiled_in_libraries_have_their_licences(unpacked):
    folder = unpacked / "share/licenses/logwake"
    assert (folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    listed = set(re.findall(r"^(\S+) {2,}\d", (folder / "NOTICE").read_text(), re.MULTILINE))
    assert listed >= {"mariadb-connector-c", "openssl", "libarrow", "libstdcxx", "cli11", "nlohmann_json"}
    assert listed - {path.parent.name for path in folder.glob("third-party/*/*")} == {"libsqlite"}
    assert "LESSER GENERAL PUBLIC" in (folder / "third-party/mariadb-connector-c/COPYING.LIB").read_text()


@pytest.mark.long
def test_an_install_replaces_its_own_files_and_shadows_no_library(dev, tmp_path):
    prefix = tmp_path / "a prefix"
    for name in ("bin/other", "lib/logwake/libolder.so"):
        (prefix / name).parent.mkdir(parents=True)
        (prefix / name).touch()
    (prefix / "bin").chmod(0o2775)
    dev("install", prefix.name, cwd=tmp_path)
    assert {path.name for path in (prefix / "lib").iterdir()} == {"logwake", "systemd"}
    assert {path.name for path in (prefix / "bin").iterdir()} == {"logwake", "other"}
    assert (prefix / "bin").stat().st_mode & 0o7777 == 0o2775
    assert not (prefix / "lib/logwake/libolder.so").exists()
    assert Machine(prefix, tmp_path / "root").run("--version") == logwake.run("--version").stdout


@pytest.mark.long
def test_the_conda_package_runs_from_a_fresh_prefix(dev, mirror, tmp_path):
    create = [
        os.environ["LOGWAKE_INSTALLER"],
        "create",
        "--yes",
        "--offline",
        "--prefix",
        tmp_path / "prefix",
    ]
    caches = {"CONDA_PKGS_DIRS": str(tmp_path / "packages"), "MAMBA_ROOT_PREFIX": str(tmp_path / "mamba")}
    subprocess.run([*create, dev("package", "conda")], env=os.environ | caches, check=True)
    mirror.source.t.insert_one({"_id": 1})
    machine = Machine(tmp_path / "prefix", tmp_path / "root")
    machine.run("run", "--once", "--from", mirror.source_url, "--to", mirror.sink_url)
    mirror.assert_equal()
