"""A scoring query as a dbt model, with a schema file that describes and tests its outputs."""

import json
import re
from pathlib import Path

from sqlminer.catalog.store import Entry
from sqlminer.deploy.queries import describe, owner_mark
from sqlminer.deploy.text_files import write_texts
from sqlminer.errors import CatalogError, OptionError
from sqlminer.models.conditions import printable
from sqlminer.models.predictor import scoring_of
from sqlminer.sql import expressions as sql

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_MATERIALIZATIONS = ("view", "table")
_MEANINGS = {
    "prediction": "The predicted value.",
    "confidence": "The probability of the predicted class.",
    "rule_id": "The number of the rule that the row met.",
    "rule": "The rule that the row met.",
    "score": "The base plus the contributions.",
    "base": "The score with nothing known about the row.",
}


def check_dbt_names(name: object, ref: object, materialized: object) -> None:
    for role, given in (("name", name), ("ref", ref)):
        if not isinstance(given, str) or not _NAME.fullmatch(given):
            raise OptionError(
                f"dbt needs a {role} of letters, digits and underscores, not {given!r}. "
                f"Give one with {role}=."
            )
    if name == ref:
        raise OptionError(f"The dbt model {name!r} cannot read itself. Choose another name.")
    if materialized not in _MATERIALIZATIONS:
        raise OptionError(f"materialized={materialized!r} is not valid. Give 'view' or 'table'.")


def model_text(entry: Entry, query: str, table: str, ref: str, materialized: str) -> str:
    """`query` scores `table`, as that is written in it, and `ref` takes its place."""
    header = f"-- {describe(entry)}\n"
    before, read, after = query.removeprefix(header).partition("FROM " + table)
    if not read:
        raise OptionError(f"The source is not {table}. Put double quotes around an odd name.")
    config = "{{ config(materialized='" + materialized + "') }}\n\n"
    return (
        inert(header)
        + config
        + inert(before)
        + "FROM {{ ref('"
        + ref
        + "') }}"
        + inert(after)
        + "\n"
    )


def schema_text(entry: Entry, name: str, prefix: str, *, explain: bool) -> str:
    trained = entry.trained
    predictor = trained.predictor
    inputs = {feature.column: sql.column(feature.column) for feature in predictor.used_features}
    outputs = scoring_of(predictor, inputs, "_", explain=explain).outputs(predictor.target)
    about = f"{describe(entry)}, trained on {trained.rows:,} rows of {trained.source}."
    lines = [f"# {printable(describe(entry))}", "version: 2", "models:", f"  - name: {name}"]
    lines += [f"    description: {_quoted(about)}", "    columns:"]
    for output in outputs:
        lines += [f"      - name: {_quoted(prefix + output)}", "        quote: true"]
        lines.append(f"        description: {_quoted(_meaning(entry, output))}")
        lines += ["        data_tests: [not_null]"] * (output == "prediction")
    return "\n".join(lines) + "\n"


def write_dbt_files(
    entry: Entry, folder: Path, name: str, model: str, schema: str, *, replace: bool
) -> list[Path]:
    texts = {folder / f"{name}.sql": model, folder / f"{name}.yml": schema}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CatalogError(f"Cannot make {folder}: {error.strerror}. Check the path.") from error
    write_texts(texts, owner_mark(entry.name), replace=replace)
    return list(texts)


def inert(text: str) -> str:
    """dbt runs Jinja over its files, and a category or a name may look like a tag."""
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)


def _quoted(text: str) -> str:
    """A JSON string is a YAML string too."""
    return json.dumps(inert(printable(text)), ensure_ascii=False)


def _meaning(entry: Entry, output: str) -> str:
    target = entry.trained.predictor.target
    kind, _, suffix = output.partition("_")
    if kind == "probability":
        label = target.classes[target.suffixes.index(suffix)]
        return f"The probability that {target.expression} is {label}."
    if kind == "contribution":
        return f"What {suffix} adds to the score."
    if kind == "reason":
        return f"The column that is number {suffix} among the reasons for the prediction."
    return _MEANINGS.get(output, "An output of the model.")
