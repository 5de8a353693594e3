import itertools
from urllib.parse import parse_qs

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from lab import logwake, seaweed
from lab.lake import Lake

REFUSED = 401, {"error": {"message": "who are you?"}}


def test_check_writes_nothing_and_a_relative_folder_with_spaces_will_do(capture, tmp_path, monkeypatch):
    capture.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    monkeypatch.chdir(tmp_path)
    pipeline = ["--from", capture.source_url, "--to", "iceberg:./my lake/"]
    assert logwake.run("check", *pipeline).returncode == 0
    assert not (tmp_path / "my lake").exists()
    assert logwake.run("run", "--once", *pipeline).returncode == 0
    lake = Lake.on_disk(tmp_path / "my lake")
    del lake.java_settings["jdbc.init-catalog-tables"]  # So Java keeps the catalog open for reading.
    assert lake.rows("public.t") == lake.ask_java("rows", "public.t") == [{"id": 1}]
    capture.run("DELETE FROM t")
    assert logwake.run("run", "--once", *pipeline).returncode == 0
    assert lake.rows("public.t") == []


@pytest.mark.long
def test_a_sqlite_catalog_can_keep_its_tables_in_s3(seaweed_lake, fill, tmp_path):
    lake = Lake.on_disk(tmp_path / "lake")
    lake.python_settings |= {k: v for k, v in seaweed_lake.python_settings.items() if k.startswith("s3.")}
    filling = fill(
        lake, sink={"location": f"s3://{seaweed.PLAIN_BUCKET}/own/", "s3": seaweed_lake.settings["s3"]}
    )
    filling.start_with()
    filling.follow("DELETE FROM t WHERE id = 1")
    assert filling.table().location().startswith("s3://plain/own/db_")
    assert filling.is_equal()


def test_a_bearer_token_is_sent_and_a_wrong_one_is_never_shown(proxied, proxy):
    proxy.answer = lambda call: (
        call.forward() if call.headers.get("Authorization") == "Bearer right" else REFUSED
    )
    proxied.configure(sink={"catalog": {"token": "hush-hush"}})
    refusal = proxied.refusal()
    assert "who are you?" in refusal
    assert "hush-hush" not in refusal
    proxied.configure(sink={"catalog": {"token": "right"}})
    proxied.start_with()
    assert proxied.is_equal()


def test_client_credentials_are_exchanged_again_when_a_token_is_revoked(proxied, proxy):
    uses, serials = {}, itertools.count()

    def answer(call):
        if call.path == "/v1/oauth/tokens":
            form = parse_qs(call.body.decode())
            if (form["client_id"], form["client_secret"]) != (["me"], ["a&b:c"]):
                return 400, {"error": "invalid_client"}
            token = f"token{next(serials)}"
            uses[f"Bearer {token}"] = 0
            return 200, {"access_token": token, "token_type": "bearer", "expires_in": 3600}
        uses[call.headers["Authorization"]] += 1
        return call.forward() if uses[call.headers["Authorization"]] < 6 else REFUSED

    proxy.answer = answer
    proxied.configure(sink={"catalog": {"client_id": "me", "client_secret": "hush-hush"}})
    refusal = proxied.refusal()
    assert "invalid_client" in refusal
    assert "hush-hush" not in refusal
    proxied.configure()
    proxied.sink_url = proxied.sink_url.replace("://", "://me:a%26b%3Ac@")
    proxied.start_with()
    assert proxied.is_equal()
    assert len(uses) > 3


def test_requests_are_signed_as_aws_signs_them(proxied, proxy, monkeypatch):
    keys = Credentials(seaweed.KEY_ID, seaweed.SECRET)
    agreed = []

    def answer(call):
        fields = dict(
            part.strip().split("=") for part in call.headers["Authorization"].split(" ", 1)[1].split(",")
        )
        signed = {k: v for k, v in call.headers.items() if k.lower() in fields["SignedHeaders"].split(";")}
        request = AWSRequest(call.method, proxy.url + call.path, headers=signed, data=call.body)
        request.context["timestamp"] = call.headers["X-Amz-Date"]
        signer = SigV4Auth(keys, "glue", "eu-west-1")
        wanted = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
        agreed.append(fields["Signature"] == wanted)
        return call.forward()

    proxy.answer = answer
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", keys.access_key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", keys.secret_key)
    s3 = {name: proxied.lake.settings["s3"][name] for name in ("endpoint", "region")}
    proxied.configure(sink={"s3": s3, "catalog": {"sigv4": {"service": "glue", "region": "eu-west-1"}}})
    proxied.sink_url += "&warehouse=123:a/b"
    proxied.start_with()
    assert proxied.is_equal()
    assert set(agreed) == {True}


@pytest.mark.parametrize("member", ["config", "storage-credentials"])
def test_a_catalog_can_hand_out_the_prefix_and_the_keys_to_storage(proxied, proxy, member):
    keys = {f"s3.{name.replace('_', '-')}": value for name, value in proxied.lake.settings.pop("s3").items()}

    def answer(call):
        if call.path == "/v1/config?warehouse=w":
            return 200, {"defaults": {}, "overrides": {"prefix": seaweed.BUCKET}}
        status, body = call.forward()
        if call.headers.get("X-Iceberg-Access-Delegation") == "vended-credentials":
            wrong = {"prefix": "s3://", "config": keys | {"s3.secret-access-key": "wrong"}}
            body[member] = keys if member == "config" else [{"prefix": "s3://lake", "config": keys}, wrong]
        return status, body

    proxy.answer = answer
    proxied.sink_url = f"iceberg+{proxy.url}/v1/?warehouse=w"
    proxied.configure()
    proxied.start_with()
    proxied.assert_equal()


def test_wrong_keys_to_storage_end_the_first_run(seaweed_lake, fill):
    seaweed_lake.settings["s3"]["secret_access_key"] = "hush-hush"
    del seaweed_lake.settings["catalog"]
    refusal = fill(seaweed_lake).refusal()
    assert "hush-hush" not in refusal


@pytest.mark.parametrize(
    ("sink", "text", "cause"),
    [
        ("iceberg:x", "sink: {format_version: 1}", "format_version"),
        ("iceberg:x", "sink: {location: 'gs://b'}", "neither a folder nor in S3"),
        ("iceberg:x", "sink: {s3: {access_key_id: a}}", "go together"),
        ("iceberg:x", "tables: [{name: t, partition_by: [week(a)]}]", "no way to partition"),
        ("iceberg:x", "tables: [{name: t, partition_by: [day(a), hour(a)]}]", "repeats"),
        (
            "iceberg:x",
            "tables: [{name: t, partition_by: [v, Bucket(4, id), day(id)]}]",
            "by day(id): that column is",
        ),
        ("iceberg:s3://b", "{}", "names no folder"),
        ("iceberg+http://127.0.0.1:1?token=hush-hush", "{}", "only warehouse and prefix"),
        ("file:x", "tables: [{name: t, partition_by: a}]", "only an Iceberg sink"),
    ],
)
def test_a_wrong_setting_is_named(capture, tmp_path, monkeypatch, sink, text, cause):
    capture.run("CREATE TABLE t (id int PRIMARY KEY, v int)")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.yml").write_text(text)
    result = logwake.run("run", "-c", "c.yml", "--from", capture.source_url, "--to", sink)
    assert result.returncode == 2
    assert cause in result.stderr
    assert "hush-hush" not in result.stderr
    assert not (tmp_path / "x").exists()


def test_a_store_may_refuse_to_delete_a_missing_object(proxied, bucket):
    bucket.put_before(proxied)
    proxied.start_with()
    proxied.follow("DELETE FROM t WHERE id = 1")
    assert bucket.written
    assert proxied.is_equal()
