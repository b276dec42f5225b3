"""Spark, and Databricks, which speaks its SQL."""

from dataclasses import replace

from sqlminer.sql.dialects.dialect import STANDARD_FUNCTIONS, Dialect

SPARK = Dialect(
    name="spark",
    title="Spark",
    parser="spark",
    types={
        "BOOLEAN": "BOOLEAN",
        "TINYINT": "TINYINT",
        "UTINYINT": "SMALLINT",
        "SMALLINT": "SMALLINT",
        "USMALLINT": "INT",
        "INTEGER": "INT",
        "UINTEGER": "BIGINT",
        "BIGINT": "BIGINT",
        "UBIGINT": "DECIMAL(20, 0)",
        "HUGEINT": "DECIMAL(38, 0)",
        "UHUGEINT": "DECIMAL(38, 0)",
        "FLOAT": "FLOAT",
        "DOUBLE": "DOUBLE",
        "DECIMAL": "DECIMAL({0}, {1})",
        "VARCHAR": "STRING",
        "UUID": "STRING",
        "DATE": "DATE",
        "TIMESTAMP": "TIMESTAMP_NTZ",
        "TIMESTAMP_S": "TIMESTAMP_NTZ",
        "TIMESTAMP_MS": "TIMESTAMP_NTZ",
        "TIMESTAMP_NS": "TIMESTAMP_NTZ",
        "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_LTZ",
        "LIST": "ARRAY<{0}>",
    },
    functions=STANDARD_FUNCTIONS
    | {
        "ARRAY": "ARRAY({all})",
        "PACKED": "SPLIT('{0}', ',')",
        "IN_UTC": "(TIMESTAMP_NTZ '1970-01-01' + UNIX_MICROS({0}) * INTERVAL '0.000001' SECOND)",
        "&": "({0} & {1})",
        "<<": "SHIFTLEFT({0}, CAST({1} AS INT))",
        ">>": "SHIFTRIGHT({0}, CAST({1} AS INT))",
        "bit_count": "bit_count",
        "chr": "chr",
        "concat": "CONCAT_WS('', {all})",
        "hour": "HOUR(CAST({0} AS TIMESTAMP_NTZ))",
        "isfinite": "({0} IS NOT NULL)",
        "isnan": "isnan",
        "isodow": "(WEEKDAY({0}) + 1)",
        "list_extract": "TRY_ELEMENT_AT({0}, CAST({1} AS INT))",
        "list_position": "NULLIF(ARRAY_POSITION({0}, {1}), 0)",
        "ln": "ln",
        "month": "month",
        "tanh": "tanh",
    },
    quotes="``",
    name_escapes={"`": "``"},
    # Spark fills in ${variables} before it parses, inside quotes too.
    refused_in_names=r"\x00|\$\{",
    string_escapes={"'": r"\'", "\\": r"\\", "{": r"\u007B"},
    # The cast also drops a column's collation.
    readings={"VARCHAR": "CAST({0} AS STRING)"},
    has_arrays=True,
    star_without="EXCEPT",
)

DATABRICKS = replace(SPARK, name="databricks", title="Databricks", parser="databricks")
