"""Models and their quality as plain text."""

from collections.abc import Iterator

from sqlminer.catalog.store import Entry
from sqlminer.data.target import Target
from sqlminer.models.bayes import NaiveBayes
from sqlminer.models.conditions import printable
from sqlminer.models.ensemble import Ensemble
from sqlminer.models.group_bayes import GroupBayes
from sqlminer.models.neighbours import Neighbours
from sqlminer.models.network import Network
from sqlminer.models.rules import lift, outcome_text, rule_text, rules_of
from sqlminer.models.tree import Tree
from sqlminer.report.bayes_text import tables_text
from sqlminer.report.listings import coefficients_text, leaderboard_records
from sqlminer.report.quality import quality_lines
from sqlminer.report.tables import aligned, records_text

_MOST_VALUES_SHOWN = 12
_MOST_COEFFICIENTS_SHOWN = 40


def summary(entry: Entry) -> str:
    trained, predictor = entry.trained, entry.trained.predictor
    notes = [*trained.notes, *decision_note(predictor.target)]
    if isinstance(predictor, Tree):
        body, notes = "\n".join(_tree_lines(predictor, 0, "")), notes + unseen_note(predictor)
    elif isinstance(predictor, Network) and predictor.is_linear:
        body = coefficients_text(predictor, _MOST_COEFFICIENTS_SHOWN)
    elif isinstance(predictor, GroupBayes):
        body = _groups_text(predictor)
    elif not isinstance(predictor, NaiveBayes):
        ranked = list(predictor.importance().items())[:_MOST_VALUES_SHOWN]
        body = aligned(
            [["column", "importance"], *([printable(c), f"{share:.1%}"] for c, share in ranked)]
        )
    else:
        body = tables_text(predictor, _MOST_VALUES_SHOWN)
    sections = [
        heading(entry),
        body,
        records_text(leaderboard_records(trained)) if trained.leaderboard else "",
        quality_lines(dict(reversed(trained.measured.items()))),
        _listing("Left out", [f"{name}: {why}" for name, why in trained.left_out.items()]),
        _listing("Notes", notes),
    ]
    return "\n\n".join(filter(None, sections))


def rules_text(tree: Tree) -> str:
    lines = [f"{r.rule_id}. {rule_text(tree, r)}  {_figures(tree, r.leaf)}" for r in rules_of(tree)]
    return "\n".join(lines + unseen_note(tree))


def bayes_text(model: NaiveBayes | GroupBayes) -> str:
    if isinstance(model, NaiveBayes):
        return tables_text(model)
    return "\n\n".join(
        f"{printable(model.by.column)}: {_group_name(name)}\n{tables_text(member)}"
        for name, member in zip(model.groups, model.members, strict=True)
    )


def _groups_text(model: GroupBayes) -> str:
    classes = model.target.classes[:_MOST_VALUES_SHOWN]
    lines = [[model.by.column, "rows", *(f"P({label})" for label in classes), "most telling"]]
    for name, member in zip(model.groups, model.members, strict=True):
        priors = dict(zip(member.target.classes, member.priors, strict=True))
        shares = (f"{priors.get(label, 0):.1%}" for label in classes)
        best = next((column for column, part in member.importance().items() if part > 0), "-")
        lines.append([_group_name(name), f"{sum(member.class_sizes):,.0f}", *shares, best])
    return aligned([[*map(printable, line)] for line in lines])


def _group_name(name: str | None) -> str:
    return "(missing)" if name is None else printable(name) or "''"


def heading(entry: Entry) -> str:
    trained, predictor = entry.trained, entry.trained.predictor
    target, size = predictor.target, f"{predictor.size:,} estimates"
    if isinstance(predictor, Tree):
        leaves = "1 leaf" if predictor.size == 1 else f"{predictor.size:,} leaves"
        size = f"{leaves}, depth {predictor.heights[0]}"
    elif isinstance(predictor, Ensemble):
        effects = f" and {len(predictor.effects):,} main effects" * bool(predictor.effects)
        size = f"{len(predictor.members):,} trees{effects}, {predictor.size:,} leaves"
    elif isinstance(predictor, Network):
        units = " and ".join(str(len(layer)) for layer in predictor.layers[:-1])
        size = (
            f"{units} hidden units, {predictor.size:,} weights"
            if units
            else f"{predictor.size:,} coefficients"
        )
    elif isinstance(predictor, Neighbours):
        size = f"the {predictor.k:,} nearest of {predictor.size:,} by {predictor.distance} distance"
    winner = f" ({trained.leaderboard[0].algorithm})" if trained.leaderboard else ""
    stored = f"Model {entry.name}, version {entry.version}: " if entry.name else "Model: "
    task = target.task
    if target.classes:
        task += f", {len(target.classes)} {'class' if len(target.classes) == 1 else 'classes'}"
    if target.positive is not None:
        task += f", positive {target.classes[target.positive]}"
    lines = [
        f"{stored}{trained.algorithm}{winner} for {target.expression} ({task})",
        f"{trained.rows:,} rows of {trained.source}; {size}",
    ]
    return "\n".join(map(printable, lines))


def _tree_lines(tree: Tree, node: int, indent: str) -> Iterator[str]:
    if len(tree.nodes) == 1:
        yield f"always {outcome_text(tree, 0)}  {_figures(tree, 0)}"
    for child in tree.children[node]:
        test = indent + tree.describe(tree.condition(child))
        if tree.children[child]:
            yield test
            yield from _tree_lines(tree, child, indent + "|   ")
        else:
            yield f"{test}: {outcome_text(tree, child)}  {_figures(tree, child)}"


def _figures(tree: Tree, leaf: int) -> str:
    rows, positive = tree.nodes[leaf].rows, tree.target.positive
    parts = [f"{rows:,} {'row' if rows == 1 else 'rows'}"]
    if tree.target.classes:
        shares = tree.probabilities(leaf)
        parts.append(f"confidence {shares[tree.predicted_class(leaf)]:.1%}")
        # Lift is of the positive class, so its share is shown where another class is predicted.
        if positive is not None and positive != tree.predicted_class(leaf):
            parts.append(f"P({printable(tree.target.classes[positive])}) {shares[positive]:.1%}")
    if (ratio := lift(tree, leaf)) is not None:
        parts.append(f"lift {ratio:.2f}")
    return f"[{', '.join(parts)}]"


def decision_note(target: Target) -> list[str]:
    if target.threshold is not None and target.positive is not None:
        return [
            f"Predicts {target.classes[target.positive]} from a probability of {target.threshold:.4g}."
        ]
    return ["Predicts the class with the least expected cost."] if target.costs else []


def unseen_note(tree: Tree) -> list[str]:
    if tree.blends:
        return ["A row that lacks a tested value gets a blend of the branches."]
    if all(seen.missing and not seen.values for seen in tree.seen.values()):
        return []
    return [
        "New categories, and missing values not shown, follow rare values or the larger branch."
    ]


def _listing(title: str, items: list[str]) -> str:
    return "\n".join([title, *("  " + printable(item) for item in items)]) if items else ""
