"""The proxy stands in for a catalog that asks for encryption, and a relay for a bucket that demands it."""

import pytest

from tests.iceberg.bucket import CUSTOMER, HEADER, KEY

KINDS = {
    "s3": ({}, {HEADER: "AES256"}),
    "kms": ({"s3.sse.key": "alias/lake"}, {HEADER: "aws:kms", f"{HEADER}-aws-kms-key-id": "alias/lake"}),
    "dsse-kms": ({}, {HEADER: "aws:kms:dsse"}),
    "custom": ({"s3.sse.key": KEY}, CUSTOMER),
}


def offer(proxy, settings):
    def answer(call):
        status, body = call.forward()
        return status, body | {"config": body.get("config", {}) | settings} if "metadata" in body else body

    proxy.answer = answer


@pytest.mark.parametrize(
    "kind", ["kms", "custom", *(pytest.param(kind, marks=pytest.mark.long) for kind in ("s3", "dsse-kms"))]
)
def test_every_object_is_encrypted_as_the_catalog_asks(proxied, proxy, bucket, kind):
    settings, headers = KINDS[kind]
    proxied.start_with()  # These files stay as they are, and have to be read too.
    bucket.put_before(proxied)
    offer(proxy, {"s3.sse.type": kind} | settings)
    proxied.follow("UPDATE t SET v = 0 WHERE id = 1")
    assert {path.rsplit(".", 1)[-1] for path in bucket.written} >= {"parquet", "avro"}
    assert [path for path, asked in bucket.written.items() if asked != headers] == []
    assert proxied.is_equal()
    proxied.assert_verified()


@pytest.mark.parametrize(
    "settings", [{"s3.sse.type": "other"}, {"s3.sse.type": "custom", "s3.sse.key": "hush-hush"}]
)
def test_encryption_that_cannot_be_had_is_refused(proxied, proxy, settings):
    offer(proxy, settings)
    proxied.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    refusal = proxied.refusal()
    assert "s3.sse.type" in refusal
    assert "hush-hush" not in refusal
    assert proxied.rows() == []


def test_a_table_that_its_writers_have_to_encrypt_is_refused(lake, fill):
    filling = fill(lake)
    filling.start_with(0)
    filling.table().transaction().set_properties({"encryption.key-id": "master"}).commit_transaction()
    filling.run("INSERT INTO t VALUES (1, 1)")
    assert "encryption.key-id" in filling.paused()
    assert filling.rows() == []
