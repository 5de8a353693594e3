"""Compares a PostgreSQL table with the documents that it should mirror, through independent clients."""

import json
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from bson import Binary, DatetimeMS
from psycopg import sql
from pymongo.database import Database

from lab import spelling
from lab.mongo import Document
from lab.postgres import Connection

NUMBER_TYPES = ("bigint", "double precision", "numeric")

# Read in forms that lose nothing on the way into Python.
READERS = {
    "timestamp with time zone": "(extract(epoch FROM date_trunc('day', {0}, 'UTC'))::bigint * 1000"
    " + (extract(epoch FROM ({0} AT TIME ZONE 'UTC')::time) * 1000)::bigint)",
    "numeric": "{0}::text",
    "jsonb": "{0}::text",
}


@dataclass
class Comparison:
    documents: int = 0
    rows: int = 0
    differences: list[str] = field(default_factory=list)


def column_types(connection: Connection, schema: str, table: str) -> dict[str, str]:
    return dict(
        connection.execute(
            """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
               JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
               WHERE nspname = %s AND relname = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum""",
            (schema, table),
        ).fetchall()
    )


def read_rows(connection: Connection, schema: str, table: str) -> list[Document]:
    types = column_types(connection, schema, table)
    if not types:
        return []
    columns = (sql.SQL(READERS.get(kind, "{0}")).format(sql.Identifier(name)) for name, kind in types.items())
    query = sql.SQL("SELECT {} FROM {}").format(sql.SQL(", ").join(columns), sql.Identifier(schema, table))
    return [dict(zip(types, row, strict=True)) for row in connection.execute(query)]


def canonical_json(data: Any, keeps_order: bool = False) -> str:
    """Tells 1 from 1.0 and from true, which Python's equality does not."""
    return json.dumps(data, sort_keys=not keeps_order)


def expected_cell(value: Any, kind: str, is_key: bool = False) -> Any:
    """In the form of `actual_cell`."""
    if value is None and not is_key:
        return None
    if isinstance(value, DatetimeMS) and int(value) not in spelling.INSTANTS and not is_key:
        return None
    if kind == "text" and (text := spelling.as_text(value, is_key)) is not None:
        return spelling.cleaned(text)
    if kind in ("text", "jsonb"):
        return canonical_json(spelling.cleaned(spelling.relaxed(value)), keeps_order=is_key)
    natural = spelling.natural_type(value)
    if natural != kind and not (natural in NUMBER_TYPES and kind in NUMBER_TYPES):
        return f"<no {kind} holds {value!r}>"
    match kind:
        case "numeric":
            return spelling.plain_number(value, is_key)
        case "double precision":
            return repr(float(value)) if isinstance(value, float) or float(value) == value else "<rounded>"
        case "timestamp with time zone":
            return int(value)
        case "uuid":
            return uuid.UUID(bytes=bytes(value))
        case "bytea":
            return bytes(value)
    return value


def actual_cell(cell: Any, kind: str, is_json: bool, is_key: bool = False) -> Any:
    if cell is None:
        return None
    if kind == "jsonb" or (kind == "text" and is_json):
        try:
            return canonical_json(json.loads(cell), keeps_order=is_key)
        except json.JSONDecodeError:
            return cell
    return repr(cell) if kind == "double precision" else cell


def expected_raw(value: Any) -> Any:
    data = spelling.relaxed(value)
    is_distant = isinstance(value, DatetimeMS) and int(value) not in spelling.INSTANTS
    has_subtype = isinstance(value, Binary) and value.subtype != 0 and not spelling.is_uuid(value)
    return data if is_distant or has_subtype or spelling.cleaned(data) != data else None


def differences_in_row(document: Document, row: Document, types: dict[str, str]) -> Iterable[str]:
    for name in document.keys() - types.keys():
        yield f"no column for {name!r}"
    for name, kind in types.items():
        if name in ("_id", "_id_type") or name.endswith("__raw"):
            continue
        value = document.get(name)
        wanted = expected_cell(value, kind)
        found = actual_cell(row[name], kind, is_json=kind == "text" and spelling.as_text(value) is None)
        if wanted != found:
            yield f"{name} is {found!r:.200}, not {wanted!r:.200}"
        raw = row.get(f"{name}__raw")
        if (raw and json.loads(raw)) != expected_raw(value):
            yield f"{name}__raw is {raw!r:.200}"


def compare_documents(
    documents: Iterable[Document], connection: Connection, schema: str, table: str
) -> Comparison:
    """Field names must be ones that keep their spelling, and ids ones that need no stand-in."""
    types = column_types(connection, schema, table)
    key_type = types.get("_id", "text")
    all_rows = read_rows(connection, schema, table)
    result = Comparison(rows=len(all_rows))
    rows: dict[Any, list[Document]] = {}
    for row in all_rows:
        is_json = key_type == "text" and row["_id"].startswith("{")
        rows.setdefault(actual_cell(row["_id"], key_type, is_json, is_key=True), []).append(row)
    for document in documents:
        result.documents += 1
        # Ids of different types can be spelled alike, and each needs a row of its own.
        candidates = rows.get(expected_cell(document["_id"], key_type, is_key=True), [])
        verdicts = [list(differences_in_row(document, row, types)) for row in candidates]
        if not verdicts:
            result.differences.append(f"{table} {document['_id']!r}: missing")
            continue
        best = min(verdicts, key=len)
        del candidates[verdicts.index(best)]
        result.differences += (f"{table} {document['_id']!r}: {difference}" for difference in best)
    result.differences += (f"{table} {row['_id']!r}: extra" for left in rows.values() for row in left)
    return result


def compare(database: Database[Document], connection: Connection) -> dict[str, Comparison]:
    names = database.list_collection_names(
        filter={"type": "collection", "name": {"$regex": r"^(?!system\.)"}}
    )
    return {
        name: compare_documents(database[name].find(), connection, database.name, name)
        for name in sorted(names)
    }
