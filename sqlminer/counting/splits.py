"""A split on bin codes, and the lookup tables that move staged rows through splits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlminer.counting.lookups import code_in, lookup_table
from sqlminer.data.staging import Staged
from sqlminer.sql import expressions as sql
from sqlminer.sql.arithmetic import whole
from sqlminer.sql.dialects import SPARK, active
from sqlminer.sql.templates import render

SPREAD = -1
"""In place of a branch: the row goes down every branch, in shares."""


@dataclass(frozen=True)
class Split:
    feature: int
    cut: int | None
    """With a cut, the slots are: missing, codes up to the cut, codes above. Else they are codes."""
    branch_of_slot: tuple[int, ...]
    branches: int

    @property
    def spreads(self) -> bool:
        return SPREAD in self.branch_of_slot


@dataclass(frozen=True)
class Route:
    """Sends the rows of `node` to one child for each branch. A negative child drops its rows."""

    node: int
    split: Split
    children: Sequence[int]
    settled: Sequence[int] = ()
    """Each branch's weight of rows that are not staged, which counts when rows are spread."""


def by_level(routes: Sequence[Route]) -> list[list[Route]]:
    """The routes of the roots, then those of their children, and so on. Parents must come first."""
    depths: dict[int, int] = {}
    levels = defaultdict(list)
    for route in routes:
        depth = depths.get(route.node, 0)
        depths |= dict.fromkeys(route.children, depth + 1)
        levels[depth].append(route)
    return list(levels.values())


def routing_tables(staged: Staged, routes: Sequence[Route]) -> dict[str, object]:
    """The values that route.sql.j2 needs. They are data, so the SQL is as short for any tree."""
    tests, arms, first_slot = [], [], 0
    spreads = any(route.split.spreads for route in routes)
    for route in routes:
        split, field = route.split, staged.fields[route.split.feature]
        cut = -1 if split.cut is None else split.cut
        tests.append((route.node, field.word, field.shift, field.mask, cut, first_slot))
        settled = route.settled or [0] * split.branches
        for slot, branch in enumerate(split.branch_of_slot, first_slot):
            taken = range(split.branches) if branch == SPREAD else [branch]
            arms += [(slot, route.children[b], int(branch == SPREAD), settled[b]) for b in taken]
        first_slot += len(split.branch_of_slot)
    # With every word, each level has the same generated code, which Spark then compiles once.
    words = range(staged.words) if active() is SPARK else sorted({test[1] for test in tests})
    return {
        "tests": lookup_table(("node", "word", "shift", "mask", "cut", "first_slot"), tests),
        "arms": lookup_table(("slot", "child", "spread", "settled"), arms)
        if spreads
        else lookup_table(("slot", "child"), [arm[:2] for arm in arms]),
        "code": code_in(words),
        "slot": render("slot"),
        "shared_weight": whole(sql.times(sql.column("weight"), sql.column("share"))),
        "spreads": spreads,
    }
