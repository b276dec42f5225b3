"""Grows a tree, or one for each group, and the trees of their folds, all in the same queries."""

from dataclasses import dataclass, replace

from sqlminer.counting.histograms import Histograms
from sqlminer.counting.kernel import Kernel
from sqlminer.counting.statistics import statistics_for
from sqlminer.data.bins import Bins
from sqlminer.data.dataset import Dataset
from sqlminer.data.draws import fold_number
from sqlminer.data.groups import Groups
from sqlminer.data.labelled import Labelled
from sqlminer.data.staging import stage
from sqlminer.engines.workspace import Workspace
from sqlminer.learners import group_trees
from sqlminer.learners.tree_plan import Plan, Recipe
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render
from sqlminer.trees.grower import Growth, grow
from sqlminer.trees.nodes import Node, recount


@dataclass(frozen=True)
class Grown:
    plan: Plan
    kernel: Kernel
    growth: Growth
    """Its roots are `roots`, and then those of their folds."""
    level: Histograms
    """Of the roots of `growth`."""
    roots: list[Node]
    """One for each group, or a single one."""
    root: Node
    """Of the whole model, which branches to the groups' roots if there are groups."""
    top: Histograms
    """Of `root`."""

    @property
    def bins(self) -> list[Bins]:
        return self.kernel.staged.bins

    @property
    def sampled_rows(self) -> int:
        return int(self.kernel.statistics.sampled_rows(self.top.node_sums)[0])

    @property
    def fold_roots(self) -> list[Node]:
        return self.growth.roots[len(self.roots) :]

    def kernel_of(self, space: Workspace, number: int) -> Kernel:
        """Has the rows of one of `roots`."""
        if len(self.roots) == 1:
            return self.kernel
        return self._kernel_where(space, sql.equals(sql.column("member"), sql.number(number)))

    def count_held_out(self, space: Workspace) -> dict[Node, Node]:
        """The totals in each fold's tree of the rows that it was not grown on."""
        with space.nested() as inner:
            kernel = self.kernel
            if self.plan.folds_run < self.plan.folds:
                kernel = self._kernel_where(inner, sql.greater(sql.column("fold"), sql.number(-1)))
            return recount(kernel, self.fold_roots, by_fold=True)

    def _kernel_where(self, space: Workspace, condition: Expr) -> Kernel:
        staged = self.kernel.staged
        table = space.store(render("select", table=staged.table, where=condition))
        return Kernel(space, replace(staged, table=table), self.kernel.statistics)


def grow_trees(
    space: Workspace,
    data: Dataset,
    sampled: Labelled,
    bins: list[Bins],
    recipe: Recipe,
    plan: Plan,
    groups: Groups | None,
) -> Grown:
    statistics = statistics_for(data, plan.sample, weighted=recipe.fractional)
    carried, count = {"member": sql.number(0)}, 1
    fold = fold_number(plan.folds, plan.sample.draw(data))
    if groups:
        members = group_trees.with_roots(space.engine, groups, sampled)
        sampled = group_trees.numbered(groups, members, sampled, plan.folds)
        bins, count = [*bins, group_trees.bins_of(groups)], len(members)
        carried, fold = {"member": sql.column("member")}, sql.column("fold")
    if plan.folds:
        carried["fold"] = render(
            "held_out_of", member=carried["member"], fold=fold, run=plan.folds_run
        )
    staged = stage(space, sampled, bins, statistics.columns | carried)
    kernel = Kernel(space, staged, statistics)
    whole = kernel.count_roots() if groups or not plan.folds else None
    if whole and not groups:
        level = whole
    else:
        shape = {"words": range(staged.words), "carried": list(statistics.columns)}
        placement = render(
            "place_by_group", staged=staged.table, groups=count, folds=plan.folds_run, **shape
        )
        level = kernel.start(placement, count * (1 + plan.folds_run))
    search = recipe.search(bins, statistics, plan.limits)
    what = "The groups' trees" if groups else "The tree"
    growth = grow(kernel, level, search, recipe.criterion, plan.limits, what)
    roots = growth.roots[:count]
    root = group_trees.joined(groups, len(bins) - 1, members, roots) if groups else roots[0]
    return Grown(plan, kernel, growth, level, roots, root, whole or growth.top)
