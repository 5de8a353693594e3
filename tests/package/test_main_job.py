"""MongoDB into PostgreSQL, from the tarball alone. Each server's certificate has an authority of its own."""

import json
import shutil

import pytest

from lab.host import LOOPBACK
from lab.postgres import Postgres
from tests.mongodb.test_deployment import secured
from tests.package.authority import RIGHT_NAME, WRONG_NAME

RUN = ["run", "--once", "-c", "/pipeline.json"]


@pytest.fixture(scope="module")
def source(authority, tmp_path_factory):
    with secured(tmp_path_factory.mktemp("source") / "mongo", str(authority.server)) as replica_set:
        yield replica_set


@pytest.fixture(scope="module")
def sink(other_authority):
    with Postgres() as server:
        server.run("CREATE ROLE writer LOGIN PASSWORD 'sink-secret'")
        pem = shutil.copy(other_authority.server, server.data / "server.pem")
        pem.chmod(0o600)
        shutil.chown(pem, server.data.stat().st_uid)
        rules = "host all postgres all trust\nhostssl all writer all scram-sha-256\n"
        (server.data / "pg_hba.conf").write_text(rules)
        server.settings += ["ssl=on", f"ssl_cert_file={pem}", f"ssl_key_file={pem}"]
        server.restart()
        yield server


@pytest.fixture
def job(mirror_of, source, sink, machine):
    mirror = mirror_of(source, sink)
    mirror.source.orders.insert_many({"_id": i, "total": i * 1.5, "tags": ["é", i]} for i in range(100))
    mirror.source.command("createUser", "reader", pwd="source-secret", roles=["read"])
    sink.run(f"ALTER DATABASE {mirror.name} OWNER TO writer")
    reader = mirror.source_url.replace(LOOPBACK, "reader:${SOURCE_PASSWORD}@${SOURCE_HOST}")
    writer = mirror.sink_url.replace(f"postgres@{LOOPBACK}", "writer:${SINK_PASSWORD}@${SINK_HOST}")
    pipeline = {
        "source": {"url": f"{reader}&tls=true&serverSelectionTimeoutMS=1000"},
        "sink": {"url": f"{writer}?sslmode=verify-full&sslrootcert=system"},
    }
    machine.write("/pipeline.json", json.dumps(pipeline))
    machine.variables |= {"SOURCE_HOST": RIGHT_NAME, "SOURCE_PASSWORD": "source-secret"}
    machine.variables |= {"SINK_HOST": RIGHT_NAME, "SINK_PASSWORD": "sink-secret"}
    return mirror


def test_the_tarball_copies_and_follows_over_verified_tls(job, machine, authority, other_authority):
    machine.trust(authority, other_authority)
    machine.run(*RUN)
    assert job.count("orders") == 100
    job.source.orders.update_many({"_id": {"$lt": 10}}, {"$set": {"paid": True}})
    job.source.orders.delete_one({"_id": 50})
    machine.run(*RUN)
    assert (job.count("orders"), job.differences()) == (99, [])
    machine.run("verify", "-c", "/pipeline.json")


def test_an_unknown_authority_is_refused_on_each_side(job, machine, authority, other_authority):
    machine.trust(other_authority)
    assert "TLS handshake failed" in (refusal := machine.refusal(*RUN))
    assert "certificate verify failed" in refusal
    machine.trust(authority)
    assert "SSL error: certificate verify failed" in machine.refusal(*RUN)
    assert job.tables() == set()


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("SOURCE_HOST", WRONG_NAME, "TLS handshake failed"),
        ("SINK_HOST", WRONG_NAME, f'does not match host name "{WRONG_NAME}"'),
        ("SOURCE_PASSWORD", "wrong", "cannot sign in"),
        ("SINK_PASSWORD", "wrong", "password authentication failed"),
    ],
)
def test_a_wrong_name_or_password_is_refused(
    job, machine, authority, other_authority, variable, value, cause
):
    machine.trust(authority, other_authority)
    machine.variables[variable] = value
    assert cause in machine.refusal(*RUN)
    assert job.tables() == set()


@pytest.mark.usefixtures("job")
def test_each_distribution_s_certificates_are_found(machine, authority, other_authority):
    for bundle in [
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem",
    ]:
        machine.trust(authority, other_authority, bundle=bundle)
        machine.run("check", "-c", "/pipeline.json")
        (machine.root / bundle.lstrip("/")).unlink()


@pytest.mark.usefixtures("job")
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_a_variable_takes_the_place_of_the_system_s_certificates(
    machine, authority, other_authority, variable
):
    machine.trust(other_authority)
    machine.name_in(variable, authority)
    assert "SSL error: certificate verify failed" in machine.refusal(*RUN)
    machine.name_in(variable, authority, other_authority)
    machine.run(*RUN)
