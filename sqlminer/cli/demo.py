"""`sqlminer demo`: from a table to a tree to a view."""

from typing import Annotated

from typer import Argument, echo

from sqlminer.api.connecting import connect
from sqlminer.engines.connecting import IN_MEMORY, is_address
from sqlminer.errors import OptionError
from sqlminer.report.tables import records_text
from sqlminer.warehouse_samples import load_retail

_RIGHT_NOW = """SELECT customer_id, plan, support_tickets, prediction, probability_true
FROM churn_scores ORDER BY probability_true DESC, customer_id LIMIT 5"""


def demo(
    database: Annotated[
        str, Argument(metavar="[DB]", help="A file to keep the result in.")
    ] = IN_MEMORY,
) -> None:
    """Go from a sample table to a tree to a scoring view."""
    if is_address(database):
        raise OptionError("The demo runs only on DuckDB. Give a file, or nothing.")
    with connect(database, create=True) as warehouse:
        load_retail(warehouse.connection)
        echo("1. Loaded the schema retail. Its view customer_activity joins four tables.\n")
        model = warehouse.train(
            "retail.customer_activity",
            target="churned",
            name="demo_churn",
            holdout=0.2,
            max_leaves=8,
        )
        echo(f"2. Trained a tree without fetching a row.\n\n{model}\n")
        model.create_rules_view("churn_rules")
        model.create_view("retail.customer_activity", "churn_scores")
        echo(
            f"3. Published the views churn_rules and churn_scores. They are plain SQL:\n\n{_RIGHT_NOW}\n"
        )
        result = warehouse.connection.execute(_RIGHT_NOW)
        names = [column[0] for column in result.description]
        echo(records_text([dict(zip(names, row, strict=True)) for row in result.fetchall()]))
    if database == IN_MEMORY:
        echo("\nTo keep all this and explore it: sqlminer demo shop.duckdb")
