"""Puts TLS before a server that has none."""

import select
import socket
import ssl
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

from lab.host import LOOPBACK
from tests.package.authority import RIGHT_NAME


class Relay(BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.context.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(self.server.behind) as server,
        ):
            while True:
                ready = select.select([client, server], [], [])[0][0]
                if not (data := ready.recv(1 << 16)):
                    return
                (server if ready is client else client).sendall(data)


class TlsFront(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, url, authority):
        super().__init__((LOOPBACK, 0), Relay)
        self.behind = LOOPBACK, urlsplit(url).port
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(authority.server)
        self.url = f"https://{RIGHT_NAME}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
