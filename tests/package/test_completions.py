"""The tarball's scripts, in the shells themselves."""

import os
import pty
import re
import select
import subprocess

import pytest

from tests.package.machine import tool

CASES = {
    "ver": "verify",
    "--vers": "--version",
    "run --onc": "run --once",
    "verify --json --rep": "verify --json --repair",
    "status --rep": "status --rep",
    "run -c pipe": "run -c pipeline.yml",
    "run --from pipe": "run --from pipe",
    "run --mode ch": "run --mode changelog",
    "run --mode=ch": "run --mode=changelog",
    "query --format par": "query --format parquet",
    "completions z": "completions zsh",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "pipeline.yml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


def after_tab(shell, setup):
    """Types each case and a tab at a terminal, where `logwake` only shows its arguments."""
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    process = subprocess.Popen(shell, env=os.environ | {"TERM": "dumb"}, start_new_session=True, **streams)

    def enter(line):
        os.write(keyboard, f"{line}\n".encode())
        screen = b""
        while not (found := re.search(rb"<<([^%]*)>>.*ready:", screen, re.DOTALL)):
            assert select.select([keyboard], [], [], 30)[0], screen
            screen += os.read(keyboard, 4096)
        return found[1].decode()

    try:
        enter(f"""{setup}; PS1=ready:; logwake() {{ printf '<<%s>>\\n' "$*"; }}; logwake""")
        return {typed: enter(f"logwake {typed}\t") for typed in CASES}
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)


def test_bash_completes(unpacked):
    setup = f"source {unpacked}/share/bash-completion/completions/logwake"
    assert after_tab(["bash", "--norc", "-i"], setup) == CASES


def test_zsh_completes(unpacked):
    setup = f"fpath+={unpacked}/share/zsh/site-functions; autoload compinit; compinit -u -D"
    assert after_tab([tool("zsh"), "-f", "-i"], setup) == CASES


def test_fish_completes(unpacked):
    script = f"source {unpacked}/share/fish/vendor_completions.d/logwake.fish; complete -C $argv[1]"
    for typed, whole in CASES.items():
        command = [tool("fish"), "--no-config", "-c", script, f"logwake {typed}"]
        offered = re.findall(r"^\S+", subprocess.check_output(command, text=True), re.MULTILINE)
        assert offered == ([] if typed == whole else [whole.split()[-1]]), typed
