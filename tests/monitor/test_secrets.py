import json
from urllib.parse import quote

import pytest

from lab import logwake
from lab.host import LOOPBACK, free_port
from lab.postgres import LOGICAL, Postgres, connect
from tests.monitor.endpoint import LISTEN, Endpoint
from tests.pipeline import Pipeline

# Each half is looked for, since a message can be cut at any of the signs between them.
PASSWORD = "hunter2 @:/?&=%'\"swordfish"
ESCAPED = quote(PASSWORD, safe="")


def assert_hidden(*texts):
    assert all(texts)
    assert [text for text in texts if "hunter2" in text or "swordfish" in text] == []


def test_a_running_pipeline_shows_no_password_also_once_it_is_refused(tmp_path):
    with Postgres(LOGICAL) as server, connect(server.create_database("source")) as source:
        server.create_database("sink")
        source.execute("CREATE TABLE t AS SELECT 1 AS id; ALTER TABLE t ADD PRIMARY KEY (id)")
        source.execute(f"CREATE ROLE app LOGIN SUPERUSER PASSWORD $${PASSWORD}$$")
        rules = server.data / "pg_hba.conf"
        rules.write_text("host all app all scram-sha-256\n" + rules.read_text())
        source.execute("SELECT pg_reload_conf()")
        urls = server.url("source", f"app:{ESCAPED}"), server.url("sink", "app") + f"?password={ESCAPED}"
        pipeline = Pipeline(*urls, tmp_path / "pipeline.json")

        def outputs():
            runs = [pipeline.attempt(command) for command in ("check", "status", "verify", "init")]
            pages = [
                endpoint.get(path)[1] for path in ("/", "/metrics", "/readyz", "/api/status", "/api/history")
            ]
            return [running.log, *pages, *(run.stdout + run.stderr for run in runs)]

        with pipeline.running(*LISTEN, "--log-format", "json") as running:
            endpoint = Endpoint(running)
            running.wait_until(lambda: endpoint.metric("table_rows") == 1, "the copy")
            assert_hidden(*outputs())
            source.execute("ALTER ROLE app PASSWORD 'another'")
            source.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'app'")
            running.wait_until(
                lambda: "authentication failed" in json.dumps(endpoint.status()), "the refusal"
            )
            assert_hidden(*outputs())


def closed(scheme, user, rest=""):
    return f"{scheme}://{user}{LOOPBACK}:{free_port()}/shop{rest}"


@pytest.mark.parametrize(
    "password", [ESCAPED, PASSWORD, "hunter2%zzswordfish"], ids=["escaped", "as typed", "half escaped"]
)
def test_no_error_about_a_url_shows_its_password(password, tmp_path):
    user, files = f"app:{password}@", f"file:{tmp_path / 'files'}"
    mongo = closed("mongodb", user, "?serverSelectionTimeoutMS=100")
    sources = [
        mongo,
        closed("postgresql", user),
        closed("mysql", user),
        closed("postgress", user),
        closed("kafka", user),
    ]
    sources += [
        closed("postgresql", "", f"?password={password}"),
        closed("mongodb", "", f"?tlsCertificateKeyFilePassword={password}&serverSelectionTimeoutMS=100"),
    ]
    sinks = [mongo, closed("postgresql", user), closed("iceberg+http", user), closed("kafka", user)]
    commands = [["--from", source, "--to", files] for source in sources]
    commands += [["--from", sources[1], "--to", sink] for sink in sinks]
    commands += [[sources[1]], ["--from", sources[1], "--listen", sources[1]]]
    results = [logwake.run("run", *command) for command in commands]
    assert {result.returncode for result in results} <= {1, 2}
    assert_hidden(*(result.stdout + result.stderr for result in results))
