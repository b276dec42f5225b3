"""The arguments that commands share, and their translation to and from the Python API."""

import json
import re
from typing import Annotated, Any

from typer import Argument, Option

from sqlminer.errors import OptionError
from sqlminer.learners.registry import LEARNERS
from sqlminer.sql.dialects import DIALECTS

Database = Annotated[
    str, Argument(metavar="DB", help="A DuckDB file, :memory:, or a postgresql:// or sc:// URL.")
]
Name = Annotated[str, Argument(metavar="NAME", help="A stored model.")]
From = Annotated[
    str, Option("--from", metavar="SOURCE", help="A table, view, SELECT, or Parquet or CSV path.")
]
Target = Annotated[str, Option(help="A column, or an SQL expression.")]
Algorithm = Annotated[str, Option(help=", ".join(LEARNERS))]
Holdout = Annotated[str | None, Option(help="A share, or an SQL condition.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="An option, such as max_depth=4.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Replace = Annotated[bool, Option("--replace", help="Replace what this model did not make.")]
Prefix = Annotated[str, Option(help="Put this before the name of each output.")]
Keep = Annotated[
    str | None, Option(metavar="A,B", help="The source columns to carry. Default: all.")
]
Dialect = Annotated[str | None, Option(help=f"{', '.join(DIALECTS)}. Default: the database's own.")]
IncludeRows = Annotated[
    bool, Option("--include-rows", help="Let a knn model's training rows be written out.")
]
Version = Annotated[int | None, Option(help="Default: the live version.")]

_LISTS = ("features", "exclude", "categorical", "keep", "key", "text", "algorithms")
_TEXT = ("weight", "positive", "validation", "group", "by", "segmenter")
_FLAGS = {
    "output='tokens'": "--as tokens",
    "pass trust=True": "pass --trust",
    "Pass include_rows=True": "Pass --include-rows",
    "check_limits=False": "--no-check-limits",
    "only_new": "--only-new",
    "with key=": "with --key",
    "with new_rows=": "with --new-rows",
    "with source=": "with --from",
    "one with name=": "one with --name",
    "with ref=": "with --ref",
    "pass replace=True": "pass --replace",
    "prefix=, for example prefix='new_'": "--prefix, for example --prefix new_",
    "or pass create=True to make one": "or train from a file or use sql --create to make one",
    "Give a source, or train with holdout=0.2": "Give --from, or train with --holdout 0.2",
}


def parse_settings(settings: list[str] | None, flags: tuple[str, ...] = ()) -> dict[str, Any]:
    """`flags` are the command's own, beyond those of train."""
    options = {}
    for setting in settings or []:
        key, equals, text = setting.partition("=")
        key = key.strip().replace("-", "_")
        if not equals:
            raise OptionError(f"--set {setting} has no value. Write --set {key}=VALUE.")
        if key in ("source", "target", "algorithm", "name", *flags):
            flag = key.replace("source", "from").replace("_", "-")
            raise OptionError(f"{key} is not for --set. Use --{flag}.")
        options[key] = parse_value(key, text)
    return options


def parse_value(key: str, text: str | None) -> Any:
    """Numbers, true, false, lists and mappings are JSON; columns may also be a,b; the rest is text."""
    if text is None or key in _TEXT:
        return text
    if key in _LISTS and not text.startswith("["):
        return [name.strip() for name in text.split(",") if name.strip()]
    number = re.sub(r"^\.(?=\d+$)", "0.", text)
    try:
        return json.loads(text.lower() if text in ("True", "False") else number)
    except ValueError:
        return text


def as_flags(message: str) -> str:
    """Rewords an error's next step for the command line."""
    if re.match(r"Line \d+, column", message):  # about SQL, where there are no flags
        return message
    for in_python, as_flag in _FLAGS.items():
        message = message.replace(in_python, as_flag)
    return re.sub(r"(pass|with) (task|categorical)=\[?('[^']*')\]?", r"\1 --set \2=\3", message)
