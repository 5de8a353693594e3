"""usage: python -m bundle BUILD_FOLDER BUILD_ENVIRONMENT TREE"""

import shutil
import subprocess
import sys
from pathlib import Path

from bundle import binaries, licences

CHECKOUT = Path(__file__).resolve().parents[2]
COMPLETIONS = {
    "bash": "share/bash-completion/completions/logwake",
    "fish": "share/fish/vendor_completions.d/logwake.fish",
    "zsh": "share/zsh/site-functions/_logwake",
}


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def main(build: Path, environment: Path, tree: Path) -> None:
    if tree.exists():
        shutil.rmtree(tree)
    libraries = binaries.copy(build / "logwake", environment, tree)
    licences.copy(libraries + licences.headers(build), environment, tree / "share/licenses/logwake")
    write(tree / "share/licenses/logwake/LICENSE", (CHECKOUT / "LICENSE").read_bytes())
    for shell, path in COMPLETIONS.items():
        write(tree / path, subprocess.check_output([tree / "bin/logwake", "completions", shell]))
    unit = CHECKOUT / "packaging/systemd/logwake@.service"
    write(tree / "lib/systemd/system" / unit.name, unit.read_bytes())


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
