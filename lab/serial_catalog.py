"""Stands before SeaweedFS's REST catalog, which can lose one of two commits to a table that overlap."""

import http.client
import socket
import threading
from collections import defaultdict
from contextlib import nullcontext, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lab.host import LOOPBACK


class SerialCatalog(ThreadingHTTPServer):
    """Passes each request on as it is, signature and all, but a table's commits one at a time."""

    request_queue_size = 128

    def __init__(self, port: int, catalog_port: int):
        super().__init__((LOOPBACK, port), Forwarder)
        self.catalog_port = catalog_port
        self.locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self.clients: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """One side has hung up, and the other learns that by the same."""

    def close(self) -> None:
        """Hangs up on its clients too, as the catalog does when it ends."""
        self.shutdown()
        for client in list(self.clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        self.server_close()


class Forwarder(BaseHTTPRequestHandler):
    server: SerialCatalog
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._catalog = http.client.HTTPConnection(LOOPBACK, self.server.catalog_port)
        self.server.clients.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.clients.discard(self.connection)
            self._catalog.close()

    def forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.locks[self.path] if self.command == "POST" else nullcontext():
            self._catalog.request(self.command, self.path, body or None, dict(self.headers))
            response = self._catalog.getresponse()
            answer = response.read()
        self.send_response_only(response.status)
        self.send_header("Content-Type", response.getheader("Content-Type", "application/json"))
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_HEAD = do_POST = do_DELETE = forward
