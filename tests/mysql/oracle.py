"""A table's rows as the manual says that JSON Lines hold them, from the server's own conversions."""

import base64
import datetime
import ipaddress
import json
import struct
from collections import Counter
from decimal import Decimal

INTEGERS = {"tinyint", "smallint", "mediumint", "int", "bigint", "year", "bit"}
TIMES = {"date", "time", "datetime", "timestamp"}


def _columns(connection, table):
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT column_name, data_type, column_type, character_set_name FROM information_schema.columns
               WHERE table_schema = database() AND table_name = %s""",
            [table],
        )
        return cursor.fetchall()


def _selected(name, kind, charset):
    quoted = "`" + name.replace("`", "``") + "`"
    if kind in INTEGERS:
        return f"CAST({quoted} AS DECIMAL(30))"
    if kind in ("float", "double"):
        return f"CAST({quoted} AS DOUBLE)"
    if charset or kind in TIMES | {"json", "uuid", "inet4", "inet6"}:
        return f"CONVERT({quoted} USING utf8mb4)"
    return quoted if kind == "decimal" else f"CAST({quoted} AS BINARY)"


def _time(text, kind):
    """In ISO 8601 with no idle decimals, unless no calendar or clock has it."""
    whole, _, fraction = text.partition(".")
    fraction = fraction.ljust(6, "0")
    try:
        if kind != "time":
            datetime.date.fromisoformat(whole[:10].replace("0000", "0004", 1))
        if kind != "date":
            datetime.time.fromisoformat(whole.split()[-1])
    except ValueError:
        return whole + f".{fraction}" * bool(int(fraction))
    fraction = fraction.removesuffix("000").removesuffix("000") if fraction.endswith("000") else fraction
    return whole.replace(" ", "T") + f".{fraction}" * bool(fraction) + "Z" * (kind == "timestamp")


def _expected(value, kind, declared):
    if kind in INTEGERS:
        is_wide = declared == "bit(64)" or (kind == "bigint" and "unsigned" in declared)
        return bool(value) if declared == "bit(1)" else str(value) if is_wide else int(value)
    if isinstance(value, Decimal):
        return f"{value:f}"
    if kind == "json":
        return json.loads(value)
    if kind in TIMES:
        return _time(value, kind)
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def _settled(value, kind):
    if kind in ("float", "double"):
        return struct.pack("f" if kind == "float" else "d", value + 0.0).hex()
    if kind == "json":
        # A double with no fraction may have been written with an exponent, or with its digits.
        return json.loads(json.dumps(value), parse_float=lambda text: float(text) + 0.0)
    return int(ipaddress.ip_address(value)) if kind.startswith("inet") else value


def comparable(connection, table, found):
    kinds = {name: kind for name, kind, _, _ in _columns(connection, table)}
    return Counter(
        json.dumps(
            {name: _settled(value, kinds.get(name, "")) for name, value in row.items() if value is not None},
            sort_keys=True,
        )
        for row in found
    )


def rows(connection, table):
    columns = _columns(connection, table)
    with connection.cursor() as cursor:
        cursor.execute("SET @zone = @@time_zone, time_zone = '+00:00'")
        selected = ", ".join(_selected(name, kind, charset) for name, kind, _, charset in columns)
        cursor.execute(f"SELECT {selected} FROM `{table}`")
        found = cursor.fetchall()
        cursor.execute("SET time_zone = @zone")
    expected = (
        {
            name: _expected(value, kind, declared)
            for value, (name, kind, declared, _) in zip(row, columns, strict=True)
            if value is not None
        }
        for row in found
    )
    return comparable(connection, table, expected)
