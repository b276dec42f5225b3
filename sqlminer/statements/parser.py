"""Parses a script into commands. What is not about models stays as it was written."""

import re
from typing import Literal

from sqlminer.statements.calls import read_fragment, read_model_name
from sqlminer.statements.commands import Command, CreateModel, DropModel, Fragment, ShowModels
from sqlminer.statements.tokens import Cursor, Script
from sqlminer.statements.values import items_until, read_value

_BIGQUERY_FAMILIES = {
    "BOOSTED_TREE": "gbdt",
    "RANDOM_FOREST": "random_forest",
    "DNN": "mlp",
    "AUTOML": "auto",
}
# BigQuery's model_type, as an algorithm and a task.
_MODEL_TYPES = {
    "LOGISTIC_REG": ("logistic_regression", "classification"),
    "LINEAR_REG": ("linear_regression", "regression"),
} | {
    family + ending: (algorithm, task)
    for family, algorithm in _BIGQUERY_FAMILIES.items()
    for ending, task in (("_CLASSIFIER", "classification"), ("_REGRESSOR", "regression"))
}
_SYNONYMS = {"input_label_cols": "target", "model_type": "algorithm"}


def parse(script: Script) -> list[Command]:
    if script.unreadable_from is None:
        return [_read_command(Cursor(script, tokens)) for tokens in script.statements()]
    if re.search(r"\bmodels?\b", script.text, re.I):
        raise script.error(script.unreadable_from, "A quote or a comment is never closed.")
    return [Fragment(0, len(script.text))]  # the engine may read what the tokenizer cannot


def _read_command(cursor: Cursor) -> Command:
    start = cursor.offset
    if cursor.takes("CREATE", "MODEL"):
        return _read_create(cursor, start, "fail")
    if cursor.takes("CREATE", "OR", "REPLACE", "MODEL"):
        return _read_create(cursor, start, "replace")
    command: Command
    if cursor.takes("DROP", "MODEL"):
        if_exists = cursor.takes("IF", "EXISTS")
        command = DropModel(start, read_model_name(cursor), if_exists)
    elif cursor.takes("SHOW", "MODELS"):
        command = ShowModels(start)
    else:
        return read_fragment(cursor.script, cursor.tokens)
    if cursor.token:
        raise cursor.expected("the end of the statement")
    return command


def _read_create(
    cursor: Cursor, start: int, if_exists: Literal["fail", "replace", "skip"]
) -> CreateModel:
    script, at = cursor.script, cursor.offset
    if cursor.takes("IF", "NOT", "EXISTS"):
        if if_exists == "replace":
            raise script.error(at, "Write either OR REPLACE or IF NOT EXISTS, not both.")
        if_exists = "skip"
    name, at = read_model_name(cursor), cursor.offset
    cursor.expect("OPTIONS", "OPTIONS (target = '...')")
    options, places = _read_options(cursor)
    if "target" not in options:
        raise script.error(at, "Say what to predict, as in OPTIONS (target = 'churned').")
    target, algorithm = options.pop("target"), options.pop("algorithm", "cart")
    if isinstance(target, list) and len(target) == 1:
        (target,) = target
    if not isinstance(target, str):
        raise script.error(places["target"], "The target is one column or expression, in quotes.")
    if not isinstance(algorithm, str):
        raise script.error(places["algorithm"], "The algorithm is a name in quotes.")
    if algorithm.upper() in _MODEL_TYPES:
        algorithm, task = _MODEL_TYPES[algorithm.upper()]
        options.setdefault("task", task)
    cursor.expect("AS", "AS and the query to train on")
    if cursor.token is None:
        raise cursor.expected("the query to train on")
    query = read_fragment(script, cursor.tokens[cursor.place :])
    return CreateModel(start, name, if_exists, target, algorithm.lower(), options, places, query)


def _read_options(cursor: Cursor) -> tuple[dict[str, object], dict[str, int]]:
    cursor.expect("(")
    options, places = {}, {}
    for _ in items_until(cursor, ")"):
        at, written = cursor.offset, cursor.name("an option's name").lower()
        name = _SYNONYMS.get(written, written)
        if name in options:
            raise cursor.script.error(at, f"The option {name} is given twice.")
        cursor.expect("=", "= and the option's value")
        options[name], places[name] = read_value(cursor), at
    return options, places
