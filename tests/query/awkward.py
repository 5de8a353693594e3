"""Documents and predicates that are chosen to set MongoDB and SQL at odds."""

import datetime
import math
import uuid

from bson import Binary, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp

DAY = datetime.datetime(2026, 1, 5)
IDS = [ObjectId("65a00000000000000000000" + digit) for digit in "19f"]
UUIDS = [uuid.UUID(int=n) for n in (1, 2**127, 2**128 - 1)]

INTEGERS = [0, 1, -1, 2, 3, 30, Int64(3), Int64(2**53), Int64(2**53 + 1), Int64(2**63 - 1), Int64(-(2**63))]
REALS = [0.0, -0.0, 0.1, 2.5, 2.6, 3.0, 3, -1.5, 2.0**53, 1e300, 5e-324, math.nan, math.inf, -math.inf]
DECIMALS = [
    *map(Decimal128, ["0.10", "2.5", "3.00", "-0", "19.99", "2.499"]),
    0.1,
    19.99,
    3,
    Int64(2**53 + 1),
]
STRINGS = [
    "",
    "a",
    "A",
    "ab",
    "aB",
    "b",
    "B",
    "é",
    "a\n",
    "\na",
    "a.b",
    "a%",
    "a_",
    "a\\",
    "a\0",
    "3",
    "2.5",
    "true",
]
STRINGS += [str(IDS[0]), "2026-01-05", "😀", "\ufffd"]
DATES = [DAY + datetime.timedelta(milliseconds=n) for n in (0, 1, -1, 86_400_000, -(10**13))]
OTHERS = [
    [],
    [1],
    [3, "a"],
    [None],
    [[3]],
    {},
    {"x": 3},
    b"abc",
    Regex("a"),
    Timestamp(1, 1),
    MinKey(),
    MaxKey(),
]
BINARY_UUIDS = [Binary.from_uuid(each) for each in UUIDS]
ANYTHING = [*INTEGERS, *REALS, *DECIMALS, *STRINGS, *DATES, *OTHERS, *IDS, *BINARY_UUIDS, True, False]

NUMBERS = [
    "0",
    "1",
    "3",
    "-1",
    "30",
    "2.5",
    "3.0",
    "0.1",
    "19.99",
    "2.4995",
    ".5",
    "9007199254740992",
    "9007199254740993",
]
DOUBLES = [
    "2.5e0",
    "1e-1",
    "-0e0",
    "3e0",
    "9007199254740992e0",
    "1e300",
    "'nan'::DOUBLE",
    "'inf'::DOUBLE",
    "'-inf'::DOUBLE",
]
TEXTS = [
    *STRINGS,
    *map(str, IDS),
    "65a",
    "0",
    "0.1",
    "NaN",
    "[1]",
    '{"x":3}',
    "YWJj",
    "2026-01-05T00:00:00.000Z",
    str(UUIDS[0]),
]
MOMENTS = [
    "2026-01-05",
    "2026-01-05 00:00:00.001",
    "2026-01-05 00:00:00.0005",
    "2026-01-06 09:00:00+09",
    "1800-01-01",
    "infinity",
]


def quoted(text):
    return "('" + text.replace("\0", "' || chr(0) || '") + "')"


LITERALS = {
    "number": NUMBERS + DOUBLES,
    "text": [quoted(text) for text in TEXTS],
    "instant": [f"TIMESTAMPTZ '{moment}'" for moment in MOMENTS],
    "date": ["DATE '2026-01-05'", "DATE '2026-01-04'", "DATE '1700-01-01'"],
    "boolean": ["true", "false"],
    "uuid": [f"'{each}'::UUID" for each in UUIDS],
}

# Each field's values, the literals that it meets, and the type that it is declared to have.
FIELDS = {
    "int": (INTEGERS, "number", None),
    "real": (REALS, "number", None),
    "dec": (DECIMALS, "number", None),
    "str": (STRINGS, "text", None),
    "oid": (IDS, "text", None),
    "mixed": (ANYTHING, "text", None),
    "flag": ([True, False], "boolean", None),
    "moment": (DATES, "instant", None),
    "uid": (BINARY_UUIDS, "uuid", None),
    "as_bigint": (ANYTHING, "number", "bigint"),
    "as_integer": (ANYTHING, "number", "integer"),
    "as_double": (ANYTHING, "number", "double"),
    "as_decimal": (ANYTHING, "number", "decimal(20,2)"),
    "as_text": (ANYTHING, "text", "text"),
    "as_boolean": (ANYTHING, "boolean", "boolean"),
    "as_instant": (ANYTHING, "instant", "timestamptz"),
    "as_date": (ANYTHING, "date", "date"),
    "clean_bigint": (INTEGERS, "number", "bigint"),
    "clean_double": (REALS + INTEGERS, "number", "double"),
}
NESTED = ["int", "str", "mixed", "as_bigint"]
COLUMNS = [*FIELDS, *(f'"{outer}.{inner}"' for outer in ("plain", "odd") for inner in NESTED)]


def document(rng, key):
    def fields(names):
        chosen = {name: rng.choice([*FIELDS[name][0], None]) for name in names}
        return {name: value for name, value in chosen.items() if rng.random() > 0.1}

    return {"_id": key, **fields(FIELDS), "plain": fields(NESTED)} | {
        "odd": rng.choice([fields(NESTED), fields(NESTED), [fields(NESTED)], 3, None])
    }


def options(table):
    declared = {name: kind for name, (_, _, kind) in FIELDS.items() if kind}
    declared |= {"plain.as_bigint": "bigint", "odd.as_bigint": "bigint"}
    return ["--unnest=1", *(f"--type={table}.{name}={kind}" for name, kind in declared.items())]


def comparison(rng, column):
    family = FIELDS[column.strip('"').split(".")[-1]][1]
    maybe_not = rng.choice(["", "NOT "])

    def literal():
        return "NULL" if rng.random() < 0.03 else rng.choice(LITERALS[family])

    forms = [
        f"{column} {rng.choice(['=', '<>', '<', '<=', '>', '>='])} {literal()}",
        f"{literal()} {rng.choice(['=', '<>', '<', '<=', '>', '>='])} {column}",
        f"{column} {maybe_not}IN ({', '.join(literal() for _ in range(rng.randint(1, 7)))})",
        f"{column} {maybe_not}BETWEEN {literal()} AND {literal()}",
        f"{column} IS {maybe_not}NULL",
        f"{column} IS {maybe_not}DISTINCT FROM {literal()}",
    ]
    if family == "boolean":
        forms.append(column)
    if family == "text":
        pattern = "".join(
            rng.choices(["a", "A", "b", "%", "%", "_", ".", "\n", "\\", "é", "65a", "3"], k=rng.randint(1, 3))
        )
        escaped = "".join(rng.choices(["a", "!%", "!_", "%", "_", "\\"], k=rng.randint(1, 3)))
        forms += [
            f"{column} {maybe_not}LIKE '{pattern}'",
            f"{column} {maybe_not}LIKE '{escaped}' ESCAPE '!'",
            f"starts_with({column}, {literal()})",
        ]
    return f"{column}::VARCHAR ILIKE '%a%'" if rng.random() < 0.02 else rng.choice(forms)


def predicate(rng, columns=None, depth=0):
    # Few columns, since tests of the same one are translated together.
    columns = columns or rng.sample(COLUMNS, rng.choice([1, 1, 2, 4]))
    if depth == 3 or rng.random() < 0.55:
        text = comparison(rng, rng.choice(columns))
    else:
        text = rng.choice([" AND ", " OR "]).join(predicate(rng, columns, depth + 1) for _ in range(2))
    return f"NOT ({text})" if rng.random() < 0.25 else f"({text})"
