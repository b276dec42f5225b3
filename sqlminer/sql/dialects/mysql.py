"""MySQL 8 and MariaDB, whatever the sql_mode."""

from sqlminer.sql.dialects.dialect import (
    INTEGERS,
    LARGEST_DOUBLE,
    STANDARD_FUNCTIONS,
    TIMESTAMPS,
    Dialect,
    Limits,
)

MYSQL = Dialect(
    name="mysql",
    title="MySQL",
    parser="mysql",
    types=dict.fromkeys(("BOOLEAN", *INTEGERS), "SIGNED")
    | dict.fromkeys((*TIMESTAMPS, "TIMESTAMP WITH TIME ZONE"), "DATETIME(6)")
    | {
        "UBIGINT": "UNSIGNED",
        "HUGEINT": "DECIMAL(39, 0)",
        "UHUGEINT": "DECIMAL(39, 0)",
        "FLOAT": "FLOAT",
        "DOUBLE": "DOUBLE",
        "DECIMAL": "DECIMAL({0}, {1})",
        "VARCHAR": "CHAR",
        "UUID": "CHAR",
        "DATE": "DATE",
        "TIME": "TIME(6)",
    },
    functions=STANDARD_FUNCTIONS
    | {
        "IN_UTC": "{0}",
        "&": "({0} & {1})",
        "chr": "CHAR({0} USING utf8mb4)",
        "concat": "concat",
        "epoch": "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0}) / 1e6)",
        "hour": "hour",
        "isodow": "(WEEKDAY({0}) + 1)",
        "month": "month",
    },
    quotes="``",
    name_escapes={"`": "``"},
    refused_in_names=r"[\x00\U00010000-\U0010ffff]| $",
    wide_string="_utf8mb4'{0}'",
    # What a backslash means depends on the sql_mode.
    spelled_out=r"[\x00-\x1f\\]",
    infinity=LARGEST_DOUBLE,
    readings={
        "VARCHAR": "CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
        "TIMESTAMP WITH TIME ZONE": (
            "(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({0}) * 1000000 MICROSECOND)"
        ),
    },
    fence="LIMIT 18446744073709551615",
    limits=Limits(columns=4096, statement_bytes=16 * 2**20, raised_by="max_allowed_packet"),
)
