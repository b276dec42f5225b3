"""SQLite, where times are ISO 8601 text and decimals are doubles."""

from sqlminer.sql.dialects.dialect import INTEGERS, STANDARD_FUNCTIONS, TIMESTAMPS, Dialect, Limits

# Its date functions round to milliseconds, so the fraction of a second goes around them as text.
_ZONE = "LTRIM(SUBSTR({0}, 20), '.0123456789')"
_SECONDS = "DATETIME(SUBSTR({0}, 1, 19) || ZONE || IIF(LENGTH(ZONE) = 3, ':00', ''))"
_FRACTION = "RTRIM(SUBSTR({0}, 20, LENGTH({0}) - 19 - LENGTH(ZONE)), '.0')"
_IN_UTC = ("(" + _SECONDS + " || " + _FRACTION + ")").replace("ZONE", _ZONE)
_ALL_TIMESTAMPS = (*TIMESTAMPS, "TIMESTAMP WITH TIME ZONE")

SQLITE = Dialect(
    name="sqlite",
    title="SQLite",
    parser="sqlite",
    types=dict.fromkeys(("BOOLEAN", *INTEGERS), "INTEGER")
    | dict.fromkeys(("UBIGINT", "HUGEINT", "UHUGEINT"), "NUMERIC")
    | dict.fromkeys(("FLOAT", "DOUBLE", "DECIMAL"), "REAL")
    | dict.fromkeys(("VARCHAR", "UUID", "DATE", "TIME", *_ALL_TIMESTAMPS), "TEXT"),
    functions=STANDARD_FUNCTIONS
    | {
        "IN_UTC": "{0}",
        "&": "({0} & {1})",
        "chr": "char",
        "epoch": "((STRFTIME('%s', SUBSTR({0}, 1, 19)) * 1000000 + SUBSTR(SUBSTR({0}, 21) || '000000', 1, 6)) / 1e6)",
        "greatest": "max",
        "hour": "CAST(SUBSTR({0}, 12, 2) AS INTEGER)",
        "isodow": "((STRFTIME('%w', SUBSTR({0}, 1, 10)) + 6) % 7 + 1)",
        "least": "min",
        "month": "CAST(SUBSTR({0}, 6, 2) AS INTEGER)",
    },
    # In double quotes, a name that no column has would be read as a string.
    quotes="``",
    name_escapes={"`": "``"},
    concatenation="||",
    infinity="9e999",
    has_exact_decimals=False,
    misreads_short_doubles=True,
    readings=dict.fromkeys(_ALL_TIMESTAMPS, _IN_UTC)
    | {
        "VARCHAR": "(CAST({0} AS TEXT) COLLATE BINARY)",
        "DATE": "SUBSTR({0}, 1, 10)",
        "TIME": "(TIME(SUBSTR({0}, 1, 8)) || RTRIM(SUBSTR({0}, 9), '.0'))",
    },
    fence="LIMIT -1 OFFSET 0",
    # Before 3.46, its parser has a stack of 100 tokens, and each CASE takes six.
    limits=Limits(columns=2000, case_depth=6),
)
