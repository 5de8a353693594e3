"""Columns of every common type, each with some values as SQL."""

import datetime
import uuid

from bson import Binary, Code, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp

POSTGRES = {
    "boolean": ["true", "false"],
    "smallint": ["-32768", "7"],
    "integer": ["-2147483648", "7"],
    "bigint": ["-9223372036854775808", "9007199254740993"],
    "real": ["1.1", "'-0'", "1e30", "1e-5", "12345678"],
    "double precision": ["0.1", "100", "1e21", "1.5e-7", "1e7", "0.001"],
    "numeric(10,2)": ["12.5", "-0.01", "0", "1.28", "-1.28"],
    "numeric(40)": ["1e39", "-255"],
    "numeric": ["1.500", "-1e30", "0", "0.000"],
    "money": ["12.34", "-1"],
    "text": ["'é€😀'", "''", r"E'a\n\"b\"\\/\t\x01\x1f\x7f'"],
    "varchar(9)": ["'abc'"],
    "char(4)": ["'ab'"],
    "bytea": [r"'\x00ff'", "''"],
    "uuid": ["'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'"],
    "date": ["'2024-02-29'", "'1900-01-01'"],
    "time": ["'01:02:03.456789'", "'00:00'"],
    "time(3)": ["'23:59:59.999'"],
    "timetz": ["'01:02:03.5+02'", "'12:00-05:30'"],
    "timestamp": ["'2024-02-29 01:02:03.456789'", "'1960-01-01 00:00:00.000001'"],
    "timestamp(0)": ["'2024-02-29 01:02:03'"],
    "timestamp(3)": ["'1960-02-29 01:02:03.007'"],
    "timestamptz": ["'2024-02-29 01:02:03.4+02'", "'1960-01-01Z'", "'2024-01-01 00:00:00.123456Z'"],
    "timestamptz(3)": ["'2024-02-29 01:02:03.4+02'", "'2024-02-29 01:02:03Z'"],
    "interval": ["'3 hours 4.5 seconds'", "'-1 second'", "'0'"],
    "json": ["""'{"b": 1,  "a": [null]}'"""],
    "jsonb": ["""'{"b": 1.50,  "a": "é"}'""", "'null'"],
    "xml": ["'<a>1</a>'"],
    "inet": ["'10.0.0.1'", "'::1/64'"],
    "cidr": ["'10.0.0.0/8'"],
    "macaddr": ["'08:00:2b:01:02:03'"],
    "bit(1)": ["B'1'", "B'0'"],
    "bit(10)": ["B'1000000001'", "B'0000000000'", "B'0000000011'"],
    "varbit(20)": ["B'101'"],
    "oid": ["4294967295"],
    "int4range": ["'[1,5)'"],
    "daterange": ["'[2024-01-01,2024-02-01)'"],
    "point": ["'(1.5,-2)'"],
    "mood": ["'sad'"],
    "integer[]": ["'{1,NULL,3}'", "'{}'"],
    "text[]": ["""'{a,"b c",NULL,""}'"""],
    "boolean[]": ["'{t,f}'"],
    "float8[]": ["'{1.5}'"],
    "numeric(5,2)[]": ["'{1.5}'"],
    "uuid[]": ["'{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}'"],
    "date[]": ["'{2024-02-29}'"],
    "timestamp[]": ["'{2024-02-29 01:02:03.4}'"],
    "timestamptz[]": ["'{2024-02-29 01:02:03.4Z}'"],
    "jsonb[]": ["ARRAY['1'::jsonb]"],
    "integer DEFAULT 7": ["1"],
    "text NOT NULL DEFAULT 'x'": ["'y'"],
    "integer NOT NULL": ["1"],
}
POSTGRES_PRELUDE = "CREATE TYPE mood AS ENUM ('sad', 'ok')"

# Debezium's encodings cannot hold these.
POSTGRES_LOSSY = {
    "real": ["'NaN'", "'Infinity'"],
    "double precision": ["'NaN'", "'-Infinity'"],
    "numeric(10,2)": ["'NaN'"],
    "numeric": ["'NaN'", "'Infinity'"],
    "date": ["'infinity'", "'-infinity'", "'0044-03-15 BC'"],
    "time": ["'24:00'"],
    "timestamp": ["'infinity'", "'-infinity'", "'294276-01-01'"],
    "timestamptz": ["'infinity'", "'-infinity'", "'12345-01-01Z'", "'0044-03-15Z BC'"],
    "interval": ["'1 year 2 months 3 days 4.5 seconds'", "'-1 month +1 day'"],
    "varbit(20)": ["B'00101'", "B''"],
    "integer[]": ["'{{1,2},{3,4}}'", "'[0:1]={1,2}'"],
    "varbit(1)": ["B''"],
    "tsvector": ["'a b'"],
    "circle": ["'<(1,2),3>'"],
}

MYSQL = {
    "tinyint": ["-128"],
    "tinyint unsigned": ["255"],
    "boolean": ["true", "false"],
    "smallint": ["-32768"],
    "smallint unsigned": ["65535"],
    "mediumint": ["-8388608"],
    "mediumint unsigned": ["16777215"],
    "int": ["-2147483648"],
    "int unsigned": ["4294967295"],
    "bigint": ["-9223372036854775808"],
    "bigint unsigned": ["9223372036854775807"],
    "float": ["1.5", "1.1"],
    "double": ["0.1", "1e21"],
    "decimal(10,2)": ["12.5", "-0.01", "0"],
    "decimal(20)": ["18446744073709551615"],
    "bit(1)": ["1", "0"],
    "bit(10)": ["513", "0", "3"],
    "bit(64)": ["18446744073709551615"],
    "char(4)": ["'ab'"],
    "varchar(20)": ["'é€😀'", "''"],
    "text": ["'a\\nb'"],
    "binary(4)": ["x'00ff'"],
    "varbinary(9)": ["x'00ff'"],
    "blob": ["x'00ff'"],
    "date": ["'2024-02-29'", "'1900-01-01'"],
    "time": ["'01:02:03'", "'-838:59:59'"],
    "time(6)": ["'01:02:03.456789'", "'100:00:00.5'", "'24:30:00'"],
    "datetime": ["'2024-02-29 01:02:03'"],
    "datetime(3)": ["'1960-02-29 01:02:03.007'"],
    "datetime(6)": ["'2024-02-29 01:02:03.456789'"],
    "timestamp NULL": ["'2024-02-29 01:02:03'"],
    "timestamp(3) NULL": ["'2024-02-29 01:02:03.4'", "'2024-02-29 01:02:03'"],
    "timestamp(6) NULL": ["'2024-02-29 01:02:03.4'", "'2024-02-29 01:02:03.123456'"],
    "year": ["2024"],
    "enum('a','b,c')": ["'a'", "'b,c'"],
    "set('a','b')": ["'a,b'", "''"],
    "json": ["""'{"b": 1.5,  "a": [null, "é"]}'"""],
    "point": ["ST_GeomFromText('POINT(1 2)')"],
    "geometry": ["ST_GeomFromText('LINESTRING(1 2,3 4)', 3857)"],
    "int DEFAULT 7": ["1"],
    "varchar(5) NOT NULL DEFAULT 'x'": ["'y'"],
    "int NOT NULL": ["1"],
}

MYSQL_LOSSY = {
    "bigint unsigned": ["18446744073709551615"],
    "date": ["'0000-00-00'", "'2024-00-01'"],
    "date NOT NULL": ["'0000-00-00'"],
    "datetime": ["'0000-00-00 00:00:00'"],
    "timestamp NULL": ["'0000-00-00 00:00:00'"],
}

DOCUMENT = {
    "text": 'é\n"\\/\x01€😀\u2028',
    "int": 1,
    "long": Int64(2),
    "doubles": [1.0, 0.1, 1e21, -0.0],
    "decimal": Decimal128("1.50"),
    "flag": True,
    "nothing": None,
    "date": datetime.datetime(2024, 2, 29, 1, 2, 3, 4000, datetime.UTC),
    "oid": ObjectId("507f1f77bcf86cd799439011"),
    "bytes": b"\x00\xff",
    "uuid": Binary.from_uuid(uuid.UUID(int=5)),
    "nested": {"a": [1, {"b": []}], "empty": {}},
    "rare": [Timestamp(1, 2), Regex("a.", "i"), Code("f()"), MinKey(), MaxKey()],
}
IDS = [
    1,
    Int64(1 << 40),
    Int64(5),
    2.5,
    'a"é',
    DOCUMENT["oid"],
    DOCUMENT["uuid"],
    DOCUMENT["date"],
    {"a": 1, "b": "c"},
]


def create_table(name, types):
    columns = ", ".join(f"c{number} {declared}" for number, declared in enumerate(types))
    return f"CREATE TABLE {name} (id int PRIMARY KEY, {columns})"


def insert_rows(name, types, first_id):
    """Every value once, and then NULL wherever that is allowed."""
    rows = []
    for row in range(max(map(len, types.values())) + 1):
        cells = [
            values[row] if row < len(values) else values[0] if "NOT NULL" in declared else "NULL"
            for declared, values in types.items()
        ]
        rows.append(f"({first_id + row}, {', '.join(cells)})")
    return f"INSERT INTO {name} VALUES {', '.join(rows)}"
