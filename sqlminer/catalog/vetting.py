"""Checks a model that came from outside, before any of it is written into SQL.

Values and names are always quoted. What is not is checked here: types, the algorithm's name (in a
comment), and the SQL that a model keeps: its target, its holdout and its sources.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from operator import add

import msgspec
from msgspec.structs import replace

from sqlminer.data.features import Feature
from sqlminer.data.files import is_path
from sqlminer.data.target import Target
from sqlminer.errors import CatalogError
from sqlminer.learners.fitted import NOT_KEPT, Trained
from sqlminer.learners.options import MAX_DEPTH
from sqlminer.metrics.figures import Figures
from sqlminer.models.conditions import Between
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.tree import Tree, TreeNode
from sqlminer.sql.types import Kind, kind_of

_ENUM = re.compile(r"ENUM\('(?:[^']|'')*+'(?:, '(?:[^']|'')*+')*+\)")
_BOUND = re.compile(r"(?!.*\d[eE][-+]?\d{4})[-+:.() 0-9A-Za-z]{1,400}")
_TABLE_NAME = re.compile(r"\w+(\.\w+){0,2}")
_PIECE = re.compile(r"""'[^'\\\0]*'|"[^"\\\0]*"|\d*\.\d+|\w+|(?!--|/\*)[-+*/%<>=!(),:|]""")
_BEFORE_A_BRACKET = frozenset(
    "and or not in between like case when then else is as "  # noqa: SIM905
    "abs ceil floor round sign sqrt ln log log10 exp pow power greatest least coalesce nullif if "
    "cast try_cast decimal numeric isnan lower upper trim length left right substr substring concat "
    "year quarter month week day hour isodow date_part date_trunc date_diff hash md5".split()
)
_QUERY_WORDS = frozenset(
    "select from with values table pivot unpivot show describe desc summarize".split()  # noqa: SIM905
)


class Damaged(Exception):
    """Says what is wrong with a model."""


def check_structure(trained: Trained) -> None:
    _require(bool(re.fullmatch(r"\w+", trained.algorithm)), "the algorithm has no such name")
    _require(0 < trained.rows < 2**63, "it was trained on no rows")
    target = trained.predictor.target
    for part in _parts(trained):
        if isinstance(part, Feature):
            _check_type(part.column_type)
        elif isinstance(part, Target):
            _check_target(part)
            _require(part.expression == target.expression, "its parts have different targets")
        elif isinstance(part, Figures):
            _check_figures(part, len(target.classes))
        elif isinstance(part, Between):
            bounds = (bound for bound in (part.above, part.up_to) if bound is not None)
            _require(all(map(_BOUND.fullmatch, bounds)), "a threshold is not a value")
        elif isinstance(part, Tree | Ensemble):
            for nodes in [part.nodes] if isinstance(part, Tree) else part.effects + part.members:
                _check_nodes(nodes, len(part.features))
    _require(len(trained.baseline) == (len(target.classes) or 1), "the baseline has other classes")
    for spread in trained.reference.spreads if trained.reference else ():
        fits = len(spread.counts) == len(spread.marks) + 2 and min(spread.counts) >= 0
        _require(fits, "the counts for drift do not fit their bins")


def without_code(trained: Trained) -> Trained:
    """Leaves out the sources that are SQL or paths, and refuses expressions that are not plain."""
    expressions = {
        "target": trained.predictor.target.expression,
        "holdout": trained.options.get("holdout"),
        "earlier holdout": (trained.before_new_rows or {}).get("holdout"),
    }
    for role, text in expressions.items():
        if isinstance(text, str) and not is_plain_expression(text):
            raise CatalogError(
                f"The model's {role} is {text[:200]!r}, which would be run as SQL and is more than "
                "a plain expression over columns. If you trust the file, pass trust=True."
            )
    options = dict(trained.options)
    if "validation" in options and not _is_table_name(options["validation"]):
        options["validation"] = NOT_KEPT
    return replace(
        trained, options=options, origin=trained.origin if _is_table_name(trained.origin) else None
    )


def is_plain_expression(text: str) -> bool:
    """Decided on the characters alone, so that no two SQL parsers can read it differently."""
    pieces = [piece.lower() for piece in _PIECE.findall(text)]
    if _PIECE.sub("", text).strip(" \t\n"):
        return False
    depths = [0, *accumulate((piece == "(") - (piece == ")") for piece in pieces)]
    if min(depths) < 0 or depths[-1] != 0 or ("(" in pieces and _QUERY_WORDS & set(pieces)):
        return False
    called = (before for before, piece in pairwise(pieces) if piece == "(")
    return all(name in _BEFORE_A_BRACKET or name in "-+*/%<>=(,|" for name in called)


def _is_table_name(source: object) -> bool:
    return isinstance(source, str) and bool(_TABLE_NAME.fullmatch(source)) and not is_path(source)


def _parts(whole: object) -> Iterator[msgspec.Struct]:
    pending = [whole]
    while pending:
        part = pending.pop()
        if isinstance(part, msgspec.Struct):
            yield part
            pending += msgspec.structs.astuple(part)
        elif isinstance(part, tuple | list | dict):
            pending += part.values() if isinstance(part, dict) else part


def _check_type(name: str) -> None:
    is_known = _ENUM.fullmatch(name) if name.startswith("ENUM") else kind_of(name) is not Kind.OTHER
    _require(bool(is_known), f"{name[:60]!r} is not a column type")


def _check_target(target: Target) -> None:
    _check_type(target.type)
    places = range(len(target.classes))
    sizes = [
        len(each) for each in (set(target.classes), target.class_weights, set(target.suffixes))
    ]
    sizes += [len(target.costs), *map(len, target.costs)] if target.costs else []
    _require(set(sizes) == {len(places)}, "the lists of its classes differ in length")
    _require(target.positive in (None, *places), "the positive class is not one of them")


def _check_figures(figures: Figures, classes: int) -> None:
    _require(figures.rows >= 0 and len(figures.curves) in (0, classes), "a class has no curve")
    for curve in figures.curves:
        lists = curve.thresholds, curve.true_positives, curve.false_positives
        _require(len(set(map(len, lists))) == 1 and bool(curve.bins), "a curve has gaps")
        weights = [*map(add, curve.true_positives, curve.false_positives)]
        has_rows = bool(weights) and min(weights) >= 0 and weights[-1] > 0
        _require(
            has_rows and sum(weight for _, weight, *_ in curve.bins) > 0, "a curve has no rows"
        )


def _check_nodes(nodes: Sequence[TreeNode], features: int) -> None:
    _require(bool(nodes) and nodes[0].parent is None, "a tree has no root")
    depths = [0]
    for place, node in enumerate(nodes[1:], 1):
        if node.parent is None or not 0 <= node.parent < place or not node.condition:
            raise Damaged("a node does not follow its parent")
        _require(node.condition.feature in range(features), "a node tests no feature")
        depths.append(depths[node.parent] + 1)
    _require(max(depths) <= MAX_DEPTH + 1, "a tree is too deep")


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise Damaged(fault)
