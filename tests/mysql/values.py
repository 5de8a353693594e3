"""Column types, and SQL for awkward values of each."""

import json

TEXTS = ["", "a", "é€", "a ", "ソ表", "Иван", "😀", "a\0b", "\\'\"\n", "\x81", "x" * 19]
CHARSETS = [
    "utf8mb4",
    "utf8mb3",
    "latin1",
    "cp1251",
    "sjis",
    "gbk",
    "ujis",
    "utf16",
    "utf16le",
    "utf32",
    "ucs2",
    "swe7",
]
SHAPES = ["POINT(1 2)", "LINESTRING(0 0, 1 1.5)", "POLYGON((0 0, 1 0, 1 1, 0 0))"]


def literal(text):
    return f"_utf8mb4 x'{text.encode().hex()}'"


def document(rng, depth=0):
    plain = [
        None,
        True,
        False,
        0,
        -32768,
        65535,
        2**31,
        -(2**63),
        2**64 - 1,
        0.1,
        -0.0,
        1e300,
        1e-7,
        123456789012345680.0,
        *TEXTS,
        "\x1f\x7f",
    ]
    kind = rng.random()
    if depth == 3 or kind < 0.4:
        return rng.choice(plain)
    members = [document(rng, depth + 1) for _ in range(rng.randrange(4))]
    if rng.random() < 0.05:
        members += ["y" * 70_000, 70_000]
    return members if kind < 0.7 else {rng.choice(TEXTS): member for member in members}


def mysql_json(rng):
    typed = [
        "1.50",
        "DATE '2026-01-05'",
        "TIME '-12:00:00.5'",
        "TIMESTAMP '2026-01-05 10:00:00'",
        "x'00ff'",
        "CAST(REPEAT('z', 99) AS BINARY)",
    ]
    return rng.choice([literal(json.dumps(document(rng))), f"JSON_ARRAY({rng.choice(typed)}, 1)"])


def digits(rng, whole, scale):
    pick = rng.choice(["9", "0", "0123456789"])
    return (
        rng.choice(["", "-"])
        + ("".join(rng.choices(pick, k=whole)) or "0")
        + "."
        + "".join(rng.choices(pick, k=scale))
        + "0"
    )


def integer(rng):
    name, bits = rng.choice(
        [("tinyint", 8), ("smallint", 16), ("mediumint", 24), ("int", 32), ("bigint", 64)]
    )
    sign = rng.choice(["", " unsigned", " unsigned zerofill"])
    low = 0 if sign else -(2 ** (bits - 1))
    return name + sign, lambda: str(rng.choice([low, low + 2**bits - 1, 0, 1, low + rng.getrandbits(bits)]))


def kinds(rng, is_mariadb):
    """One of each family, as its declaration and a maker of values."""
    precision = rng.choice([1, 9, 10, 18, 38, 65])
    scale = rng.choice([0, min(precision, 30), rng.randint(0, min(precision, 30))])
    bits, fraction = rng.choice([1, 7, 8, 9, 63, 64]), rng.randrange(7)
    dates = ["0000-00-00", "2026-00-05", "2026-02-30", "0000-01-01", "1000-01-01", "1969-12-31", "9999-12-31"]
    times = ["00:00:00", "23:59:59.499999", "12:34:56.123456", "00:00:00.000001"]
    spans = [*times, "-00:00:00.01", "-00:00:01.123456", "24:00:00", "838:59:59", "-838:59:59"]
    reals = ["0", "0.1", "-1.17549e-38", "3.40282e38", "16777217", "1.2345678"]
    labels = "'a', 'é', 'b c', 'it''s'"

    def text():
        return literal(rng.choice(TEXTS))

    def blob():
        return f"x'{rng.choice(['', '00', 'ff00', '2020', '0001020304'])}'"

    def one_of(choices):
        return lambda: f"'{rng.choice(choices)}'"

    found = [
        integer(rng),
        integer(rng),
        ("year", lambda: rng.choice(["0", "1901", "2155"])),
        (f"decimal({precision},{scale})", lambda: digits(rng, precision - scale, scale)),
        ("decimal(65,30)", lambda: digits(rng, 35, 30)),
        ("decimal(6,2) zerofill", lambda: rng.choice(["0", "0.5", "12"])),
        (rng.choice(["float", "float unsigned", "float(7,2)"]), lambda: rng.choice(reals)),
        (
            rng.choice(["double", "double(20,3)"]),
            lambda: rng.choice([*reals, "1.7976931348623157e308", "5e-324"]),
        ),
        (f"bit({bits})", lambda: str(rng.choice([0, 1, 2**bits - 1, rng.getrandbits(bits)]))),
        ("date", one_of(dates)),
        (f"datetime({fraction})", lambda: f"'{rng.choice(dates)} {rng.choice(times)}'"),
        (
            f"timestamp({fraction}) NULL",
            lambda: f"'{rng.choice(['0000-00-00', '1970-01-02', '2038-01-18'])} {rng.choice(times)}'",
        ),
        (f"time({fraction})", one_of(spans)),
        ("geometry", lambda: f"ST_GeomFromText('{rng.choice(SHAPES)}')"),
        (
            f"enum({labels}) CHARACTER SET {rng.choice(['utf8mb4', 'latin1', 'utf16'])}",
            one_of(["a", "é", "b c", "none"]),
        ),
        (f"set({labels}) CHARACTER SET {rng.choice(['utf8mb4', 'latin1'])}", lambda: str(rng.randrange(16))),
        *(
            (f"{name} CHARACTER SET {rng.choice(CHARSETS)}", text)
            for name in ("char(20)", "char(255)", "varchar(20)", "varchar(300)")
        ),
        (
            f"{rng.choice(['tinytext', 'text', 'mediumtext', 'longtext'])} CHARSET {rng.choice(CHARSETS)}",
            text,
        ),
        (rng.choice(["binary(5)", "binary(16)"]), blob),
        (rng.choice(["varbinary(9)", "varbinary(300)", "tinyblob", "blob", "mediumblob", "longblob"]), blob),
    ]
    if not is_mariadb:
        return [*found, ("json", lambda: mysql_json(rng))]
    uuids = [
        "00000000-0000-0000-0000-000000000000",
        "6ccd780c-baba-1026-9564-5b8c656024db",
        "f81d4fae-7dec-41d0-a765-00a0c91e6b00",
    ]
    return [
        *found,
        ("json", lambda: literal(json.dumps(document(rng)))),
        ("uuid", one_of(uuids)),
        ("inet6", one_of(["::", "2001:db8::", "::ffff:192.0.2.1"])),
        ("inet4", one_of(["0.0.0.0", "192.0.2.0"])),
        (
            rng.choice(["text COMPRESSED", "varchar(250) COMPRESSED", "blob COMPRESSED"]),
            lambda: f"REPEAT('é', {rng.choice([0, 3, 200])})",
        ),
    ]
