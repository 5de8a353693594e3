"""Another machine, as a mount namespace that holds glibc, the unpacked tarball and nothing else."""

import os
import re
import subprocess
from pathlib import Path

from lab.host import LOOPBACK
from tests.package.authority import RIGHT_NAME, WRONG_NAME, openssl

DEBIAN_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
GLIBC = ["c.so.6", "m.so.6", "dl.so.2", "pthread.so.0", "rt.so.1", "resolv.so.2", "nss_files.so.2"]
LOADER = "/lib64/ld-linux-x86-64.so.2"
PLACE = "/opt/some where"


def tool(name):
    return str(Path(os.environ["LOGWAKE_PACKAGE_TOOLS"], "bin", name))


def glibc():
    libc = Path(re.search(r"libc\.so\.6 => (\S+)", subprocess.check_output(["ldd", "/bin/sh"], text=True))[1])
    return [LOADER, *(libc.with_name(f"lib{name}") for name in GLIBC)]


class Machine:
    def __init__(self, installed, root):
        self.installed, self.root = installed, root
        self.variables = {"AWS_EC2_METADATA_DISABLED": "true", "HOME": "/tmp"}
        self.write("/etc/hosts", f"{LOOPBACK} localhost {RIGHT_NAME} {WRONG_NAME}\n")
        self.write("/etc/nsswitch.conf", "hosts: files\n")

    def write(self, path, text):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def trust(self, *authorities, bundle=DEBIAN_BUNDLE):
        self.write(bundle, "".join(authority.root.read_text() for authority in authorities))

    def name_in(self, variable, *authorities):
        """Makes SSL_CERT_FILE or SSL_CERT_DIR name them."""
        if variable == "SSL_CERT_FILE":
            self.trust(*authorities, bundle="/own.pem")
            self.variables[variable] = "/own.pem"
        else:
            for number, authority in enumerate(authorities):
                self.trust(authority, bundle=f"/own/{number}.pem")
            openssl("rehash", self.root / "own")
            self.variables[variable] = "/own"

    def attempt(self, *arguments):
        mounts = ["--bind", self.root, "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
        mounts += ["--ro-bind", self.installed, PLACE]
        for library in glibc():
            mounts += ["--ro-bind-try", library, library]
        command = [tool("bwrap"), "--die-with-parent", *mounts, f"{PLACE}/bin/logwake", *arguments]
        return subprocess.run(command, env=self.variables, capture_output=True, text=True, timeout=60)

    def run(self, *arguments):
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def refusal(self, *arguments):
        result = self.attempt(*arguments)
        assert result.returncode == 1, result.stdout + result.stderr
        return result.stdout + result.stderr
