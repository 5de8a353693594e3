"""What docs/mongodb.md says a BSON value becomes, worked out again here without any of Logwake's code."""

import base64
import datetime
import json
import math
import uuid
from decimal import Decimal
from typing import Any

from bson import Binary, Code, DatetimeMS, DBRef, Decimal128, ObjectId, json_util

EPOCH = datetime.datetime(1970, 1, 1)
DAY = 86_400_000
DAYS_IN_400_YEARS = 146_097
INSTANTS = range(-210_866_803_200_000, 2**63 // 1000 + 1)


class Exotic:
    """A deprecated type, which PyMongo would turn into another, as its Extended JSON."""

    def __init__(self, extended_json: dict[str, Any]):
        self.extended_json = extended_json


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal128) and not isinstance(value, bool)


def is_string(value: Any) -> bool:
    return isinstance(value, str) and not isinstance(value, Code)


def is_uuid(value: Any) -> bool:
    return isinstance(value, Binary) and value.subtype == 4 and len(value) == 16


def natural_type(value: Any) -> str:
    match value:
        case bool():
            return "boolean"
        case int():
            return "bigint"
        case float():
            return "double precision"
        case Decimal128():
            return "numeric"
        case DatetimeMS():
            return "timestamp with time zone"
        case bytes():
            return "uuid" if is_uuid(value) else "bytea"
        case dict() | list() | DBRef():
            return "jsonb"
    return "text"


def relaxed(value: Any) -> Any:
    """Relaxed Extended JSON, as Python data."""
    match value:
        case Exotic():
            return value.extended_json
        case dict():
            return {name: relaxed(member) for name, member in value.items()}
        case list():
            return [relaxed(element) for element in value]
        case DBRef():
            return relaxed(value.as_doc())
        case float() if value == 0 and math.copysign(1, value) < 0:
            return {"$numberDouble": "-0.0"}
        case None | bool() | int():
            return value
        case str() if is_string(value):
            return value
        case DatetimeMS() if not 0 <= int(value) < 253_402_300_800_000:
            return {"$date": {"$numberLong": str(int(value))}}
    return json.loads(json_util.dumps(value, json_options=json_util.RELAXED_JSON_OPTIONS))


def cleaned(data: Any) -> Any:
    match data:
        case str():
            return data.replace("\0", "\ufffd")
        case dict():
            return {name: cleaned(member) for name, member in data.items()}
        case list():
            return [cleaned(element) for element in data]
    return data


def plain_number(value: Any, is_key: bool = False) -> str:
    if isinstance(value, float):
        number = Decimal(value) if is_key or value.is_integer() else Decimal(repr(value))
    else:
        number = Decimal(str(value))
    if number.is_nan():
        return "NaN"
    digits = f"{number.copy_abs() if number.is_zero() else number:f}"
    return digits.rstrip("0").removesuffix(".") if is_key and "." in digits else digits


def iso_instant(milliseconds: int) -> str:
    """Python's dates end at the year 9999, but the calendar repeats every 400 years."""
    cycles, rest = divmod(milliseconds, DAYS_IN_400_YEARS * DAY)
    time = EPOCH + datetime.timedelta(milliseconds=rest)
    year = time.year + 400 * cycles
    return (
        (f"{year:04}" if 0 <= year <= 9999 else f"{year:+07}")
        + time.isoformat(timespec="milliseconds")[4:]
        + "Z"
    )


def as_text(value: Any, is_key: bool = False) -> str | None:
    """None for a value that is spelled as JSON."""
    if is_number(value):
        return plain_number(value, is_key)
    if is_string(value) or isinstance(value, ObjectId):
        return str(value)
    if isinstance(value, DatetimeMS):
        return iso_instant(int(value))
    if isinstance(value, bytes):
        return str(uuid.UUID(bytes=bytes(value))) if is_uuid(value) else base64.b64encode(value).decode()
    return None
