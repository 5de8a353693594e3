"""The program, and its libraries in a folder of their own, where they shadow nobody's.

That folder is laid out as the build environment's lib/. So the libraries find each other by the relative
paths that they came with, and src/app/library_paths.cc finds their plugins.
"""

import os
import re
import subprocess
from pathlib import Path

PRIVATE = "lib/logwake"
MARIADB_SIGN_INS = [
    "auth_gssapi_client",
    "caching_sha2_password",
    "client_ed25519",
    "dialog",
    "mysql_clear_password",
    "parsec",
    "sha256_password",
]
# Kerberos is the one mechanism that libmongoc and librdkafka leave to SASL.
PLUGINS = [*(f"mariadb/plugin/{name}.so" for name in MARIADB_SIGN_INS), "sasl2/libgssapiv2.so"]
GLIBC = re.compile(r"lib(c|dl|m|pthread|resolv|rt|util)\.so\.\d")


def needed_by(files: list[Path]) -> set[Path]:
    listing = subprocess.check_output(["ldd", *files], text=True, env={"PATH": os.defpath})
    found = re.findall(r"^\t(\S+) => (.+?)(?: \(0x\w+\))?$", listing, re.MULTILINE)
    return {Path(os.path.normpath(path)) for name, path in found if not GLIBC.fullmatch(name)}


def without_paths(binary: bytes, environment: Path) -> bytes:
    """On another machine anyone might own that path, and OpenSSL would load what its ssl/openssl.cnf names.

    Each replacement is as long as what it replaces, so nothing moves.
    """
    prefix = bytes(environment)
    # libcurl reads no variable, and AWS's library does not hand Logwake's choice to each of its clients.
    default = prefix + b"/ssl/cacert.pem"
    binary = binary.replace(default, b"/etc/ssl/certs/ca-certificates.crt".ljust(len(default), b"\0"))
    return binary.replace(prefix, b"/nonexistent".ljust(len(prefix), b"/"))


def copy(program: Path, environment: Path, tree: Path) -> list[Path]:
    """Returns the files that it took from the environment."""
    plugins = [environment / "lib" / name for name in PLUGINS]
    libraries = sorted({*plugins, *needed_by([program, *plugins])})
    places = {file: tree / PRIVATE / file.relative_to(environment / "lib") for file in libraries}
    for file, place in (places | {program: tree / "bin/logwake"}).items():
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(without_paths(file.read_bytes(), environment))
        place.chmod(0o755)
    # RPATH, unlike RUNPATH, wins over an LD_LIBRARY_PATH that is meant for some other program.
    search = f"$ORIGIN/../{PRIVATE}:$ORIGIN/../{PRIVATE}/mariadb"
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", search, tree / "bin/logwake"], check=True)
    return libraries
