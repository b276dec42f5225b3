"""What `by` adds to the training of a tree: a root for each group, and a split that joins them.

The result is one tree whose root has a branch for each group, so it scores and reads as any other.
"""

import numpy as np

from sqlminer.counting.splits import Split
from sqlminer.data.bins import Categories
from sqlminer.data.groups import Group, Groups, count_groups, group_number
from sqlminer.data.labelled import Labelled
from sqlminer.engines.engine import Engine
from sqlminer.errors import DataError
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render
from sqlminer.trees.nodes import Node


def with_roots(engine: Engine, groups: Groups, sampled: Labelled) -> list[Group]:
    """A root must have rows, in every fold. A group of one row is a leaf anyway."""
    sizes = count_groups(engine, groups.feature, sampled)
    members = [name for name in groups.names if sizes.get(name, 0) >= 2]
    if not members:
        raise DataError(
            f"No group of {groups.feature.column!r} has rows to learn from. Merge them."
        )
    return members


def numbered(groups: Groups, members: list[Group], rows: Labelled, folds: int) -> Labelled:
    """The members' rows, with the columns `member` and, if there are folds, `fold`."""
    member = group_number(groups.feature, members, rows.inputs[groups.feature.column])
    columns = [*rows.columns, sql.alias(member, "member")]
    if folds:
        stratify = bool(groups.others.target.classes)
        fold = render("fold_in_group", member=member, folds=folds, stratify=stratify)
        columns.append(sql.alias(fold, "fold"))
    has_root = sql.negation(sql.is_null(member))
    return rows.with_query(render("select", columns=columns, query=rows.query, where=has_root))


def bins_of(groups: Groups) -> Categories:
    return Categories(groups.feature, tuple(name for name in groups.names if name is not None))


def joined(groups: Groups, feature: int, members: list[Group], roots: list[Node]) -> Node:
    """The last branch, which no training row takes, is for new groups."""
    root_of = dict(zip(members, roots, strict=True))
    totals = np.sum([root.totals for root in roots], axis=0)
    children = [root_of.get(name) or Node(totals * 0, 0) for name in groups.names]
    children.append(Node(totals * 0, 0))
    known = len(groups.names) - (None in groups.names)
    slots = (known, *range(known), len(children) - 1)
    rows = sum(root.rows for root in roots)
    return Node(totals, rows, Split(feature, None, slots, len(children)), children)
