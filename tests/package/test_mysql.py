import json

from lab.host import LOOPBACK
from lab.mysql import MySql
from tests.package.authority import RIGHT_NAME, WRONG_NAME


def test_the_tarball_signs_in_with_a_plugin_over_verified_tls(machine, authority, other_authority, tmp_path):
    settings = [f"--ssl-key={authority.server}", f"--ssl-cert={authority.server}"]
    with MySql(tmp_path / "mysql", settings) as server:
        server.run(
            "CREATE DATABASE shop",
            "CREATE TABLE shop.t (id int PRIMARY KEY, name text)",
            "INSERT INTO shop.t VALUES (1, 'Zoë')",
            "CREATE USER app IDENTIFIED WITH caching_sha2_password BY 'secret' REQUIRE SSL",
            "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO app",
        )

        def run_at(host):
            url = server.url("shop", "app:secret").replace(LOOPBACK, host)
            return "run", "--once", "--from", f"{url}?ssl-mode=verify_identity"

        assert "names nobody to trust" in machine.attempt(*run_at(RIGHT_NAME)).stderr
        machine.trust(authority)
        assert json.loads(machine.run(*run_at(RIGHT_NAME)))["after"] == {"id": 1, "name": "Zoë"}
        for host in (WRONG_NAME, "localhost"):
            assert "Hostname verification failed" in machine.refusal(*run_at(host))
        machine.trust(other_authority)
        assert "TLS/SSL error" in machine.refusal(*run_at(RIGHT_NAME))
        machine.name_in("SSL_CERT_DIR", authority)
        machine.run(*run_at(RIGHT_NAME))
