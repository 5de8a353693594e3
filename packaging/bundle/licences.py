"""The licence of each conda package that is bundled or compiled in, and a notice that lists them."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

NOTICE = Path(__file__).with_name("NOTICE.txt")


@dataclass
class Package:
    name: str
    version: str
    licence: str
    files: set[Path]
    info: Path


def installed(environment: Path) -> dict[str, Package]:
    records = (json.loads(path.read_text()) for path in sorted(environment.glob("conda-meta/*.json")))
    return {
        record["name"]: Package(
            record["name"],
            record["version"],
            record["license"],
            {environment / file for file in record["files"]},
            Path(record["extracted_package_dir"], "info"),
        )
        for record in records
    }


def headers(build: Path) -> list[Path]:
    """Those that the program was compiled from, since some libraries are nothing else."""

    def ninja(*tool: str) -> list[str]:
        return subprocess.check_output(["ninja", "-C", build, "-t", *tool], text=True).splitlines()

    objects = [file for file in ninja("inputs", "logwake") if file.endswith(".o")]
    included = {line.strip() for line in ninja("deps", *objects) if line.startswith(" ")}
    return [Path(os.path.normpath(build / file)) for file in included]


def texts(package: Package, packages: dict[str, Package]) -> list[Path]:
    if package.licence == "blessing":  # SQLite is in the public domain.
        return []
    if "GCC-exception" in package.licence:  # These come with the exception alone.
        exception = [file for file in package.files if file.name == "RUNTIME.LIBRARY.EXCEPTION"]
        return [*exception, packages["ld_impl_linux-64"].info / "licenses/COPYING3"]
    return list((package.info / "licenses").iterdir())


def copy(used: list[Path], environment: Path, folder: Path) -> None:
    packages = installed(environment)
    # The rest are the compiler's and glibc's own headers.
    ours = {file for file in used if file.is_relative_to(environment / "include") or ".so" in file.suffixes}
    notice = NOTICE.read_text()
    for package in (package for package in packages.values() if package.files & ours):
        place = folder / "third-party" / package.name
        # The recipe names the exact source, and holds the patches to it.
        recipe = [package.info / "recipe"] if "GPL" in package.licence else []
        for text in texts(package, packages) + recipe:
            place.mkdir(parents=True, exist_ok=True)
            if text.is_dir():
                shutil.copytree(text, place / text.name, copy_function=shutil.copyfile)
            else:
                shutil.copyfile(text, place / text.name)
        notice += f"{package.name:<34} {package.version:<14} {package.licence}\n"
    (folder / "NOTICE").write_text(notice)
