"""A certificate authority, and the one certificate that it has issued to a server."""

import subprocess

from lab.host import LOOPBACK, server_program

RIGHT_NAME = "server.test"
WRONG_NAME = "other.test"


def openssl(*arguments):
    subprocess.run([server_program("openssl"), *arguments], check=True, capture_output=True)


class Authority:
    def __init__(self, folder):
        self.root, self.server = folder / "root.pem", folder / "server.pem"
        request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
        openssl(*request, "-subj", f"/CN={folder.name}", "-keyout", folder / "root.key", "-out", self.root)
        request += ["-CA", self.root, "-CAkey", folder / "root.key", "-subj", "/O=test/CN=server"]
        request += ["-addext", f"subjectAltName=DNS:{RIGHT_NAME},IP:{LOOPBACK}"]
        request += ["-addext", "basicConstraints=CA:FALSE"]
        openssl(*request, "-keyout", folder / "key", "-out", folder / "certificate")
        parts = [folder / "key", folder / "certificate", self.root]
        self.server.write_text("".join(part.read_text() for part in parts))
