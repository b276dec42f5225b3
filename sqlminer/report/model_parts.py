"""How each kind of model is shown. A kind with no case here gets the rest of the page."""

import heapq
from collections import defaultdict
from dataclasses import dataclass

from markupsafe import Markup

from sqlminer.catalog.store import Entry
from sqlminer.learners.fitted import Trained
from sqlminer.models.bayes import NaiveBayes
from sqlminer.models.bayes_tables import table_rows
from sqlminer.models.network import Network
from sqlminer.models.predictor import Predictor
from sqlminer.models.rules import rule_text, rules_of
from sqlminer.models.tree import Tree
from sqlminer.report import text
from sqlminer.report.listings import coefficient_cells, leaderboard_records
from sqlminer.report.markup import render_html
from sqlminer.report.outline import branches, unfolded
from sqlminer.report.quality_parts import Table
from sqlminer.report.tables import record_cells

# A notebook stores every cell's output, so it gets less than a report does.
_MOST_LEAVES_IN_A_CELL = 500
_MOST_CLASSES = 20


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    aside: str
    body: Markup


def summary_values(entry: Entry) -> dict[str, object]:
    """What the text summary says, for a template."""
    trained, predictor = entry.trained, entry.trained.predictor
    unseen = text.unseen_note(predictor) if isinstance(predictor, Tree) else []
    return {
        "heading": text.heading(entry).splitlines(),
        "left_out": trained.left_out,
        "notes": [*trained.notes, *text.decision_note(predictor.target), *unseen],
    }


def sections(predictor: Predictor) -> list[Section]:
    match predictor:
        case Tree():
            return _tree_sections(predictor)
        case NaiveBayes():
            aside = "For each class, the probability of a value, or a number's mean and deviation."
            tables = _bayes_tables(predictor, most_tables=100, most_rows=50)
            return [Section("tables", "Probability tables", aside, tables)]
        case Network() if predictor.is_linear:
            aside = "In each column's own units, the most important columns first."
            return [Section("coefficients", "Coefficients", aside, _coefficients(predictor, 500))]
    return []


def cell_part(predictor: Predictor) -> Markup:
    match predictor:
        case Tree() if len(predictor.leaves) > _MOST_LEAVES_IN_A_CELL:
            return Markup("<p>The tree is too large for a cell. The report shows all of it.</p>")
        case Tree():
            return _folding_tree(predictor, linked=False)
        case NaiveBayes():
            return _bayes_tables(predictor, most_tables=10, most_rows=10)
        case Network() if predictor.is_linear:
            return _coefficients(predictor, 20)
    return Markup()


def leaderboard_sections(trained: Trained) -> list[Section]:
    if not trained.leaderboard:
        return []
    header, *rows = record_cells(leaderboard_records(trained))
    aside = "Each learner on rows that it was not trained on, best first."
    body = render_html("listing", listing=Table(header, rows, ""))
    return [Section("leaderboard", "Leaderboard", aside, body)]


def _coefficients(model: Network, most: int) -> Markup:
    (header, *rows), more = coefficient_cells(model, most)
    return render_html("listing", listing=Table(header, rows, more))


def _folding_tree(tree: Tree, *, linked: bool) -> Markup:
    return render_html("tree", branches=branches(tree), unfolded=unfolded(tree), linked=linked)


def _tree_sections(tree: Tree) -> list[Section]:
    nodes, target = branches(tree), tree.target
    # The outcome that ends each rule is drawn in its class's colour.
    rules = [
        (rule_text(tree, rule).removesuffix(nodes[rule.leaf].outcome), nodes[rule.leaf])
        for rule in rules_of(tree)
    ]
    share_name, bar, lift = None, "mean", "Lift is the rule's mean over the overall mean."
    if target.classes:
        subject = "the predicted class" if target.positive is None else nodes[0].share_of
        share_name = "confidence" if target.positive is None else f"P({subject})"
        bar = f"probability of {subject}"
        lift = f"Lift is how many times commoner {subject} is under the rule than overall."
    return [
        Section(
            "tree",
            "Tree",
            f"Click a branch to fold or unfold it. Figures are of the training rows, and each bar is the {bar}.",
            _folding_tree(tree, linked=True),
        ),
        Section(
            "rules",
            "Rules",
            "One for each leaf. " + lift,
            render_html("rules", rules=rules, share_name=share_name),
        ),
    ]


def _bayes_tables(bayes: NaiveBayes, most_tables: int, most_rows: int) -> Markup:
    """A table for each feature, the most important first, with the classes across."""
    (*_, priors), *rows = table_rows(bayes)
    by_feature: dict[str | None, list[tuple[str, list[float]]]] = defaultdict(list)
    for feature, value, statistic, estimates in rows:
        by_feature[feature].append((statistic if value is None else value, estimates))
    importance = bayes.importance()
    ranks = {feature.name: -importance.get(feature.column, 0) for feature in bayes.features}
    classes = list(bayes.target.classes[:_MOST_CLASSES])

    def table(lines: list[tuple[str, list[float]]]) -> Table:
        shown, aside = lines, ""
        if len(lines) > most_rows:
            shown = heapq.nlargest(most_rows, lines, key=lambda line: max(line[1]) - min(line[1]))
            aside = f"The {most_rows} of {len(lines):,} values that differ most between classes."
        rows = [[name, *(f"{e:.4g}" for e in values[:_MOST_CLASSES])] for name, values in shown]
        return Table(["", *classes], rows, aside)

    names = sorted(by_feature, key=lambda name: ranks[name or ""])[:most_tables]
    return render_html(
        "bayes",
        priors=table([("prior", priors)]),
        tables={name: table(by_feature[name]) for name in names},
        features=len(by_feature),
        classes=len(bayes.target.classes),
    )
