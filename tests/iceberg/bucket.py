"""Stands before S3, in place of stores that are stricter than the tests' own."""

import base64
import hashlib
import http.client
import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from lab import seaweed
from lab.host import LOOPBACK

HEADER = "x-amz-server-side-encryption"
KEY = base64.b64encode(b"k" * 32).decode()
CUSTOMER = {
    f"{HEADER}-customer-algorithm": "AES256",
    f"{HEADER}-customer-key": KEY,
    f"{HEADER}-customer-key-md5": base64.b64encode(hashlib.md5(b"k" * 32).digest()).decode(),
}


def unchunked(stream):
    body = b""
    while size := int(stream.readline().split(b";")[0], 16):
        body += stream.read(size + 2)[:-2]
    while stream.readline().strip():
        pass
    return body


class Relay(BaseHTTPRequestHandler):
    """Notes how each object is to be encrypted, and stores it plain. As in S3, a read needs the
    customer's key if the object has one, and may have none otherwise. As in Google Cloud Storage, a
    delete of a missing object fails."""

    protocol_version = "HTTP/1.1"

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding") == "chunked":
            body = unchunked(self.rfile)
        if "aws-chunked" in self.headers.get("Content-Encoding", ""):
            body = unchunked(io.BytesIO(body))
        asked = {
            name.lower(): value for name, value in self.headers.items() if name.lower().startswith(HEADER)
        }
        if self.command == "PUT":
            self.server.written[self.path] = asked
        stored = self.server.written.get(self.path)
        is_read = self.command in ("GET", "HEAD") and "?" not in self.path
        is_missing = self.command == "DELETE" and self.forward("HEAD", b"")[0] == 404
        status, headers, answer = self.forward("GET" if is_missing else self.command, body)
        if is_read and status != 404 and asked != (CUSTOMER if stored == CUSTOMER else {}):
            status, headers, answer = 400, {"Content-Length": "0"}, b""
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    def forward(self, method, body):
        kept = {name: self.headers[name] for name in ("Range", "Content-Type") if name in self.headers}
        request = AWSRequest(method, self.server.s3_url + self.path, kept, body)
        S3SigV4Auth(Credentials(seaweed.KEY_ID, seaweed.SECRET), "s3", seaweed.REGION).add_auth(request)
        connection = http.client.HTTPConnection(self.server.s3_url.removeprefix("http://"))
        connection.request(method, self.path, body, dict(request.headers))
        response = connection.getresponse()
        answer = response.read()
        headers = {"Content-Length": response.getheader("Content-Length", str(len(answer)))}
        return (
            response.status,
            headers | {k: v for k, v in response.getheaders() if k == "Content-Range"},
            answer,
        )

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass


class Bucket(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, server):
        super().__init__((LOOPBACK, 0), Relay)
        self.s3_url, self.written = server.s3_url, {}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def put_before(self, filling):
        endpoint = f"http://{LOOPBACK}:{self.server_port}"
        filling.configure(sink={"s3": filling.lake.settings["s3"] | {"endpoint": endpoint}})

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
