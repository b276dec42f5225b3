"""ClickHouse, where a cast of NULL fails unless the type is Nullable."""

from sqlminer.sql.dialects.dialect import STANDARD_FUNCTIONS, TIMESTAMPS, Dialect, Limits

_TYPES = dict.fromkeys((*TIMESTAMPS, "TIMESTAMP WITH TIME ZONE"), "DateTime64(6, 'UTC')") | {
    "BOOLEAN": "Bool",
    "TINYINT": "Int8",
    "UTINYINT": "UInt8",
    "SMALLINT": "Int16",
    "USMALLINT": "UInt16",
    "INTEGER": "Int32",
    "UINTEGER": "UInt32",
    "BIGINT": "Int64",
    "UBIGINT": "UInt64",
    "HUGEINT": "Int128",
    "UHUGEINT": "UInt128",
    "FLOAT": "Float32",
    "DOUBLE": "Float64",
    "DECIMAL": "Decimal({0}, {1})",
    "VARCHAR": "String",
    "UUID": "UUID",
    "DATE": "Date32",
}

CLICKHOUSE = Dialect(
    name="clickhouse",
    title="ClickHouse",
    parser="clickhouse",
    types={name: "Nullable(" + spelled + ")" for name, spelled in _TYPES.items()}
    | {"LIST": "Array({0})"},
    functions=STANDARD_FUNCTIONS
    | {
        "ARRAY": "[{all}]",
        "PACKED": "'[{0}]'",
        "IN_UTC": "{0}",
        "&": "bitAnd({0}, {1})",
        "chr": "char({0})",
        "concat": "concat",
        "epoch": "(toUnixTimestamp64Micro(toDateTime64({0}, 6, 'UTC')) / 1e6)",
        "hour": "toHour({0})",
        "isnan": "isNaN({0})",
        "isodow": "toDayOfWeek({0})",
        "list_extract": "arrayElement({0}, {1})",
        "list_position": "nullIf(indexOf({0}, {1}), 0)",
        "month": "toMonth({0})",
    },
    quotes="``",
    name_escapes={"`": r"\`", "\\": r"\\"},
    string_escapes={"'": r"\'", "\\": r"\\"},
    infinity="inf",
    has_exact_decimals=False,
    # Each time there has a zone. One that was trained without is read off that zone's clock.
    readings=dict.fromkeys(TIMESTAMPS, "toDateTime64(toString({0}), 6, 'UTC')")
    | {
        "VARCHAR": "CAST({0} AS Nullable(String))",
        "TIMESTAMP WITH TIME ZONE": "toTimeZone({0}, 'UTC')",
    },
    has_arrays=True,
    star_without="EXCEPT",
    limits=Limits(
        statement_bytes=262_144,
        syntax_nodes=50_000,
        raised_by="max_query_size, max_ast_elements and max_expanded_ast_elements",
    ),
)
