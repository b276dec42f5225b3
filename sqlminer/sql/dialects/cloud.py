"""Dialects that are written from their manuals: no test has their engines to run."""

from sqlminer.sql.dialects.dialect import (
    INTEGERS,
    LARGEST_DOUBLE,
    STANDARD_FUNCTIONS,
    TIMESTAMPS,
    Dialect,
    Limits,
)

_INSTANT = "TIMESTAMP WITH TIME ZONE"
_BACKSLASHED = {"'": r"\'", "\\": r"\\"}
_STANDARD_TYPES = (
    dict.fromkeys(INTEGERS, "BIGINT")
    | dict.fromkeys(("UBIGINT", "HUGEINT", "UHUGEINT"), "DECIMAL(38, 0)")
    | {"BOOLEAN": "BOOLEAN", "DECIMAL": "DECIMAL({0}, {1})", "DATE": "DATE", "TIME": "TIME"}
    | {"FLOAT": "REAL", "DOUBLE": "DOUBLE PRECISION", "VARCHAR": "VARCHAR", "UUID": "VARCHAR"}
)
_STANDARD_FUNCTIONS = STANDARD_FUNCTIONS | {
    "&": "({0} & {1})",
    "chr": "chr",
    "hour": "EXTRACT(HOUR FROM {0})",
    "month": "EXTRACT(MONTH FROM {0})",
}

SNOWFLAKE = Dialect(
    name="snowflake",
    title="Snowflake",
    parser="snowflake",
    types=_STANDARD_TYPES
    | dict.fromkeys(TIMESTAMPS, "TIMESTAMP_NTZ")
    | {"FLOAT": "DOUBLE", "DOUBLE": "DOUBLE", _INSTANT: "TIMESTAMP_TZ"},
    functions=_STANDARD_FUNCTIONS
    | {
        "IN_UTC": "CONVERT_TIMEZONE('UTC', {0})",
        "&": "BITAND({0}, {1})",
        "epoch": "(DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_NTZ))::DOUBLE / 1000000)",
        "isnan": "({0} = 'NaN'::DOUBLE)",
        "isodow": "DAYOFWEEKISO({0})",
    },
    names_in_capitals=True,
    string_escapes=_BACKSLASHED,
    concatenation="||",
    double="{0}::DOUBLE",
    infinity="'inf'::DOUBLE",
    readings={"VARCHAR": "COLLATE({0}, 'utf8')"},
    star_without="EXCLUDE",
    limits=Limits(name_characters=255),
)

BIGQUERY = Dialect(
    name="bigquery",
    title="BigQuery",
    parser="bigquery",
    types=_STANDARD_TYPES
    | dict.fromkeys(INTEGERS, "INT64")
    | dict.fromkeys(("UBIGINT", "HUGEINT", "UHUGEINT", "DECIMAL"), "BIGNUMERIC")
    | dict.fromkeys(("FLOAT", "DOUBLE"), "FLOAT64")
    | dict.fromkeys(("VARCHAR", "UUID"), "STRING")
    | dict.fromkeys(TIMESTAMPS, "DATETIME")
    | {"BOOLEAN": "BOOL", _INSTANT: "TIMESTAMP"},
    functions=_STANDARD_FUNCTIONS
    | {
        "IN_UTC": "DATETIME({0}, 'UTC')",
        "epoch": "(UNIX_MICROS(TIMESTAMP({0}, 'UTC')) / 1e6)",
        "isnan": "is_nan",
        "isodow": "(MOD(EXTRACT(DAYOFWEEK FROM {0}) + 5, 7) + 1)",
    },
    quotes="``",
    refused_in_names=r'[\x00-\x1f!"$()*,./;?@\[\\\]^`{}~]',
    string_escapes=_BACKSLASHED,
    concatenation="||",
    has_exact_decimals=False,
    readings={"VARCHAR": "COLLATE({0}, '')"},
    star_without="EXCEPT",
    limits=Limits(columns=10_000, name_characters=300, statement_bytes=1_000_000),
)

REDSHIFT = Dialect(
    name="redshift",
    title="Redshift",
    parser="redshift",
    types=_STANDARD_TYPES
    | dict.fromkeys(TIMESTAMPS, "TIMESTAMP")
    | {"VARCHAR": "VARCHAR(65535)", _INSTANT: "TIMESTAMPTZ"},
    functions=_STANDARD_FUNCTIONS
    | {
        "IN_UTC": "({0} AT TIME ZONE 'UTC')",
        "epoch": "(DATEDIFF(MICROSECOND, TIMESTAMP '1970-01-01', CAST({0} AS TIMESTAMP)) / 1e6::float8)",
        "exp": "EXP(GREATEST({0}, -600))",
        "isnan": "({0} = 'NaN'::float8)",
        "isodow": "((EXTRACT(DOW FROM {0}) + 6) % 7 + 1)",
    },
    spelled_out=r"[\x00-\x1f\\]",
    concatenation="||",
    double="{0}::float8",
    raises_on_underflow=True,
    text_end=".",
    readings={"VARCHAR": "COLLATE({0} || '.', 'case_sensitive')"},
    star_without="EXCLUDE",
    limits=Limits(columns=1600, name_bytes=127, statement_bytes=16 * 2**20),
)

TRINO = Dialect(
    name="trino",
    title="Trino",
    parser="trino",
    types=_STANDARD_TYPES
    | dict.fromkeys(TIMESTAMPS, "TIMESTAMP(6)")
    | {"DOUBLE": "DOUBLE", "TIME": "TIME(6)", _INSTANT: "TIMESTAMP(6) WITH TIME ZONE"},
    functions=_STANDARD_FUNCTIONS
    | {
        "IN_UTC": "({0} AT TIME ZONE 'UTC')",
        "&": "BITWISE_AND({0}, {1})",
        "epoch": "TO_UNIXTIME(WITH_TIMEZONE(CAST({0} AS TIMESTAMP(6)), 'UTC'))",
        "isnan": "is_nan",
        "isodow": "day_of_week",
    },
    concatenation="||",
    readings={"VARCHAR": "CAST({0} AS VARCHAR)"},
    lateral_join="CROSS JOIN LATERAL",
    limits=Limits(statement_characters=1_000_000, raised_by="query.max-length"),
)

SQL_SERVER = Dialect(
    name="sqlserver",
    title="SQL Server",
    parser="tsql",
    types=_STANDARD_TYPES
    | dict.fromkeys(("VARCHAR", "UUID"), "NVARCHAR(MAX)")
    | dict.fromkeys(TIMESTAMPS, "DATETIME2")
    | {"BOOLEAN": "BIT", _INSTANT: "DATETIMEOFFSET"},
    functions=STANDARD_FUNCTIONS
    | {
        "IN_UTC": "({0} AT TIME ZONE 'UTC')",
        "chr": "nchar",
        "epoch": "(DATEDIFF_BIG(MICROSECOND, CAST('1970-01-01' AS DATETIME2), CAST({0} AS DATETIME2)) / 1e6)",
        "exp": "EXP(GREATEST({0}, -600))",
        "hour": "DATEPART(HOUR, {0})",
        # The weekday's number depends on SET DATEFIRST. This day was a Monday.
        "isodow": "(DATEDIFF(DAY, CAST('0001-01-01' AS DATE), CAST({0} AS DATE)) % 7 + 1)",
        "month": "DATEPART(MONTH, {0})",
    },
    quotes="[]",
    name_escapes={"]": "]]"},
    # sqlcmd fills in $(variables), and a backslash at the end of a line joins it to the next.
    refused_in_names=r"[\x00-\x1f]|\$\(",
    string="N'{0}'",
    spelled_out=r"[\x00-\x1f]|\$(?=\()",
    concatenation="+",
    infinity=LARGEST_DOUBLE,
    has_booleans=False,
    text_end=".",
    readings={"VARCHAR": "((CAST({0} AS NVARCHAR(MAX)) + N'.') COLLATE Latin1_General_100_BIN2)"},
    lateral_join="CROSS APPLY",
    # Of its ten levels of CASE, two are kept for what stands around a tree.
    limits=Limits(columns=4096, name_characters=128, case_depth=8, terms=65_535),
)
