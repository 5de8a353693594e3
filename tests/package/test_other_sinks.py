"""libcurl, Arrow's S3 and librdkafka, from the tarball alone."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lab.host import LOOPBACK, free_port
from lab.lake import Lake
from lab.seaweed import BUCKET, Seaweed
from tests.kafka.topics import start_kafka
from tests.package.authority import RIGHT_NAME, WRONG_NAME
from tests.package.tls_front import TlsFront

pytestmark = pytest.mark.long
SUSE_BUNDLE = "/etc/ssl/ca-bundle.pem"  # No library's own default.


@pytest.fixture
def run_into(machine, mirror):
    mirror.source.t.insert_one({"_id": 1})

    def arguments(url, **settings):
        machine.write("/pipeline.json", json.dumps({"sink": settings}))
        return "run", "--once", "-c", "/pipeline.json", "--from", mirror.source_url, "--to", url

    return arguments


def test_a_catalog_and_s3_are_each_verified(machine, mirror, run_into, authority, other_authority, tmp_path):
    with (
        Seaweed(tmp_path / "seaweed") as server,
        TlsFront(server.catalog_url, authority) as catalog,
        TlsFront(server.s3_url, other_authority) as s3,
    ):
        lake = Lake.on_s3(server, "/index")
        lake.settings["s3"]["endpoint"] = s3.url
        url = f"iceberg+{catalog.url}?prefix={BUCKET}"
        machine.trust(other_authority, bundle=SUSE_BUNDLE)
        assert "sink.catalog.ca_file" in machine.refusal(*run_into(url, **lake.settings))
        machine.trust(authority, bundle=SUSE_BUNDLE)
        assert "curlCode: 60" in machine.refusal(*run_into(url, **lake.settings))
        machine.trust(authority, other_authority, bundle=SUSE_BUNDLE)
        assert WRONG_NAME in machine.refusal(*run_into(url.replace(RIGHT_NAME, WRONG_NAME), **lake.settings))
        machine.run(*run_into(url, **lake.settings))
        assert lake.rows(f"{mirror.name}.t") == [{"_id": 1}]

        mirror.source.t.insert_one({"_id": 2})
        machine.trust(bundle=SUSE_BUNDLE)
        machine.name_in("SSL_CERT_DIR", authority, other_authority)
        machine.run(*run_into(url, **lake.settings))
        assert len(lake.rows(f"{mirror.name}.t")) == 2


def test_a_broker_is_verified(machine, mirror, run_into, authority, other_authority, tmp_path):
    port = free_port()
    settings = {"listeners": f"SSL://{LOOPBACK}:{port}", "ssl.keystore.type": "PEM"}
    settings |= {"ssl.keystore.location": authority.server}
    settings |= {"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL"}
    with start_kafka(tmp_path / "kafka", settings) as broker:

        def run_at(host):
            return run_into(f"kafka://{host}:{port}", properties={"security.protocol": "SSL"})

        machine.trust(other_authority, bundle=SUSE_BUNDLE)
        assert "certificate verify failed" in machine.refusal(*run_at(RIGHT_NAME))
        machine.trust(authority, bundle=SUSE_BUNDLE)
        assert "certificate verify failed" in machine.refusal(*run_at(WRONG_NAME))
        machine.run(*run_at(RIGHT_NAME))
        (topic,) = (topic for topic in broker.topics() if topic.endswith(f"{mirror.name}.t"))
        assert len(list(broker.read(topic))) == 1


def test_the_server_of_kafka_s_oidc_tokens_is_verified(machine, run_into, authority, other_authority):
    """No broker runs. Logwake is refused either way, and only the request for a token tells them apart."""
    asked = []

    class Tokens(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)
            self.send_error(401)

    with HTTPServer((LOOPBACK, 0), Tokens) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with TlsFront(f"http://{LOOPBACK}:{server.server_port}", authority) as front:
            oidc = {"method": "oidc", "client.id": "me", "client.secret": "secret"}
            oidc |= {"token.endpoint.url": f"{front.url}/token"}
            properties = {f"sasl.oauthbearer.{name}": value for name, value in oidc.items()}
            properties |= {"security.protocol": "SASL_SSL", "sasl.mechanism": "OAUTHBEARER"}
            arguments = run_into(f"kafka://{LOOPBACK}:{server.server_port}", properties=properties)
            for trusted, paths in [(other_authority, set()), (authority, {"/token"})]:
                machine.trust(trusted, bundle=SUSE_BUNDLE)
                machine.refusal(*arguments)
                assert set(asked) == paths
        server.shutdown()
