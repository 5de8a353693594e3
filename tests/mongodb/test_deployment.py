import subprocess

from lab.host import LOOPBACK, server_program
from lab.mongo import Mongod, ReplicaSet, connect

PASSWORD = "s3cr@t/word"
ESCAPED = "s3cr%40t%2Fword"


def certificate(folder, name):
    pem = folder / f"{name}.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/O=test/CN={name}", "-days", "2"]
    files = ["-addext", f"subjectAltName=IP:{LOOPBACK}", "-keyout", folder / "key", "-out", pem]
    subprocess.run([server_program("openssl"), *request, *files], check=True, capture_output=True)
    pem.write_text(pem.read_text() + (folder / "key").read_text())
    return str(pem)


def secured(folder, pem):
    """A replica set that demands TLS and a password."""
    folder.mkdir()
    key = folder / "keyfile"
    key.write_text("sharedsecret")
    key.chmod(0o600)
    arguments = ["--keyFile", str(key), "--tlsMode", "requireTLS", "--tlsCertificateKeyFile", pem]
    arguments += ["--tlsCAFile", pem, "--tlsAllowConnectionsWithoutCertificates"]
    replica_set = ReplicaSet(folder, arguments=arguments, client_options={"tls": True, "tlsCAFile": pem})
    replica_set.client.admin.command("createUser", "root", pwd="root", roles=["root"])
    replica_set.client.close()
    replica_set.client = connect(
        replica_set.url(""), tls=True, tlsCAFile=pem, username="root", password="root"
    )
    return replica_set


def reader_url(replica_set, database, pem, roles=("read",)):
    replica_set.client[database].command("createUser", "reader", pwd=PASSWORD, roles=list(roles))
    return replica_set.url(database).replace("//", f"//reader:{ESCAPED}@") + f"&tls=true&tlsCAFile={pem}"


def test_tls_scram_and_the_read_role_are_enough(mirror_of, tmp_path):
    pem = certificate(tmp_path, "server")
    with secured(tmp_path / "first", pem) as first, secured(tmp_path / "second", pem) as second:
        mirror = mirror_of(first)
        mirror.source.t.insert_one({"_id": 1})
        url = mirror.source_url = reader_url(first, mirror.name, pem)
        mirror.catch_up()
        mirror.source.t.update_one({}, {"$set": {"v": 1}})
        mirror.catch_up()
        mirror.assert_equal()

        # This account cannot read the replica set's id, so its collections have to vouch for it.
        mirror.source.t.drop()
        mirror.source.t.insert_one({"_id": 2})
        mirror.catch_up()
        mirror.assert_equal()
        second.client[mirror.name].t.insert_one({"_id": "impostor"})
        for wrong, message in [
            (reader_url(second, mirror.name, pem), "reads another source"),
            (url.replace(ESCAPED, ESCAPED + "x"), "cannot sign in"),
            (url.replace(pem, certificate(tmp_path, "stranger")), "TLS handshake failed"),
            (reader_url(first, "closed", pem, roles=()), "role 'read'"),
        ]:
            mirror.source_url = wrong
            log = mirror.refusal("--name", mirror.name)
            assert message in log
            assert "s3cr" not in log


def test_a_standalone_server_is_named_as_the_cause(mirror, tmp_path):
    with Mongod(tmp_path / "standalone") as server:
        for options in ("", "?replicaSet=rs0"):
            mirror.source_url = f"mongodb://{server.address}/shop{options}"
            log = mirror.refusal()
            assert "standalone" in log
            assert "--replSet" in log


def test_a_wrong_replica_set_name_is_told_the_right_one(mirror):
    mirror.source_url = mirror.source_url.replace("rs0", "rs9")
    assert "replica set 'rs0'" in mirror.refusal()


def test_a_named_view_is_refused_and_a_matched_one_passed_over(mirror):
    mirror.source.t.insert_one({"_id": 1})
    mirror.source.create_collection("summary", viewOn="t", pipeline=[])
    assert "summary is a view" in mirror.refusal("--table", "summary")
    assert "passed over" in mirror.catch_up("--table", "*")
    assert mirror.tables() == {"t"}
