"""Public data, by copy and by stream, against what an independent client makes of it."""

import base64
import json
import struct
from contextlib import suppress

import bson
import pymongo
import pytest
from bson import Binary, DatetimeMS, Decimal128, Int64, ObjectId, Timestamp
from bson.raw_bson import RawBSONDocument

from lab import oracle, spelling

PATHS = ["copy", "stream", "lookup"]


def deliver(mirror, path, collections):
    """Stores the documents so that they reach Logwake by one path. Returns those that the server took."""
    if path != "copy":
        mirror.catch_up()
    stored = {}
    for name, documents in collections.items():
        collection = mirror.source.get_collection(name, write_concern=pymongo.WriteConcern(w=1))
        for index, document in enumerate(documents):
            with suppress(pymongo.errors.OperationFailure):
                collection.insert_one(document)
                stored.setdefault(name, []).append(index)
        if path == "lookup":
            mirror.source[name].update_many({}, {"$set": {"touched": True}})
            mirror.source[name].update_many({}, {"$unset": {"touched": True}})
    assert ("copying" in mirror.catch_up()) == (path == "copy")
    return stored


@pytest.mark.parametrize("path", PATHS)
def test_the_atlas_samples_arrive_right(mirror, data, path):
    raw = bson.CodecOptions(document_class=RawBSONDocument)
    collections = {
        file.stem: bson.decode_all(file.read_bytes(), raw) for file in (data / "atlas").glob("*.bson")
    }
    deliver(mirror, path, collections)
    assert {name: mirror.count(name) for name in collections} == {
        "accounts": 1746,
        "customers": 500,
        "theaters": 1564,
    }
    assert mirror.types("customers")["birthdate"] == "timestamp with time zone"
    assert mirror.types("accounts")["limit"] == "bigint"
    mirror.assert_equal()


def from_canonical(data):
    """The corpus's own statement of each value. PyMongo's decoder would lose the deprecated types."""
    match data:
        case list():
            return [from_canonical(element) for element in data]
        case {"$numberInt": digits} | {"$numberLong": digits}:
            return Int64(digits)
        case {"$numberDouble": digits}:
            return float(digits)
        case {"$numberDecimal": digits}:
            return Decimal128(digits)
        case {"$oid": digits}:
            return ObjectId(digits)
        case {"$date": {"$numberLong": digits}}:
            return DatetimeMS(int(digits))
        case {"$binary": {"base64": text, "subType": subtype}}:
            return Binary(base64.b64decode(text), int(subtype, 16))
        case {"$timestamp": {"t": seconds, "i": counter}}:
            return Timestamp(seconds, counter)
        case {"$code": code, "$scope": scope}:
            return spelling.Exotic({"$code": code, "$scope": spelling.relaxed(from_canonical(scope))})
        case dict() if data.keys() & {
            "$code",
            "$symbol",
            "$undefined",
            "$dbPointer",
            "$regularExpression",
            "$minKey",
            "$maxKey",
        }:
            return spelling.Exotic(data)
        case dict():
            return {name: from_canonical(member) for name, member in data.items()}
    return data


def document(key, elements):
    body = b"\x10_id\0" + struct.pack("<i", key) + elements + b"\0"
    return RawBSONDocument(struct.pack("<i", len(body) + 4) + body)


@pytest.mark.parametrize("path", PATHS)
def test_every_case_of_the_bson_corpus_arrives_right(mirror, data, path):
    """Each case lies at the top of a collection for its file, at the top of one for all, and nested."""
    cases = [json.loads(line) for line in (data / "bson-corpus" / "valid.jsonl").read_text().splitlines()]
    inputs, expected = {}, {}
    for key, case in enumerate(cases):
        encoded = bytes.fromhex(case["canonical_bson"])
        fields = from_canonical(json.loads(case["canonical_extjson"]))
        whole = RawBSONDocument(encoded) if "_id" in fields else document(key, encoded[4:-1])
        for name, stored, values in [
            (case["file"].removesuffix(".json"), whole, fields),
            ("all", whole, fields),
            ("nested", document(key, b"\x03case\0" + encoded), {"case": fields}),
        ]:
            inputs.setdefault(name, []).append(stored)
            expected.setdefault(name, []).append({"_id": key} | values)

    stored = deliver(mirror, path, inputs)
    # Servers refuse a case or two, such as a compressed column that holds no valid data.
    assert len(cases) == 734
    assert min(len(stored["nested"]), len(stored["all"])) >= 732
    for name, indexes in stored.items():
        documents = [expected[name][index] for index in indexes]
        assert oracle.compare_documents(documents, mirror.sink, mirror.name, name).differences == []
    assert mirror.report("verify")["equal"]
    assert mirror.types("decimal128-1")["d"] == "numeric"
    assert mirror.types("double")["d"] == "double precision"
