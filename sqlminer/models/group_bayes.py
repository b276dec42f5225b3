"""A naive Bayes model for each group, and their scoring SQL, which is as fast for any number."""

import math
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from sqlminer.data.features import Feature
from sqlminer.data.groups import Group, group_number
from sqlminer.data.target import Target
from sqlminer.models.bayes import Frequencies, NaiveBayes, Normal
from sqlminer.models.bayes_sql import IMPOSSIBLE, bounded, code_of, parts_of
from sqlminer.models.bayes_tables import tables_query
from sqlminer.models.explaining import explained
from sqlminer.models.importance import largest_first
from sqlminer.models.scoring import Inputs, Scoring, from_log_scores
from sqlminer.sql import expressions as sql
from sqlminer.sql.expressions import Expr
from sqlminer.sql.templates import render


class GroupBayes(Struct, frozen=True, tag="group_bayes"):
    by: Feature
    groups: tuple[Group, ...]
    members: tuple[NaiveBayes, ...]
    """One for each group. It has only the classes, terms and values that its group has."""
    overall: NaiveBayes
    """For new groups."""

    @property
    def target(self) -> Target:
        return self.overall.target

    @property
    def features(self) -> tuple[Feature, ...]:
        return (*self.overall.features, self.by)

    @property
    def used_features(self) -> list[Feature]:
        return list(self.features)

    @property
    def size(self) -> int:
        return sum(model.size for model in (*self.members, self.overall))

    def importance(self) -> dict[str, float]:
        """The mean over the groups, by their rows."""
        removed = dict.fromkeys((feature.column for feature in self.overall.features), 0.0)
        for member in self.members:
            share = sum(member.class_sizes) / sum(self.overall.class_sizes)
            for column, part in member.importance().items():
                removed[column] = removed.get(column, 0.0) + share * part
        return largest_first(removed)


def group_tables_query(model: GroupBayes) -> Expr:
    tables = [tables_query(member) for member in model.members]
    names = [sql.null() if name is None else sql.text(name) for name in model.groups]
    return render("bayes/tables_by_group", groups=list(zip(names, tables, strict=True)))


def group_bayes_scoring(
    model: GroupBayes, inputs: Inputs, prefix: str, *, explain: bool = False
) -> Scoring:
    """Each feature is coded as for the overall model, and each estimate is looked up by group."""
    members, target = (*model.members, model.overall), model.target
    found = group_number(model.by, model.groups, inputs[model.by.column])
    coded = {prefix + "group": sql.call("coalesce", found, sql.number(len(model.groups)))}
    group = sql.column(prefix + "group")
    evidence = [
        [_by_group([_log_prior(member, label) for member in members], group)]
        for label in target.classes
    ]
    terms = _coded_terms(model)
    for index, term in enumerate(terms):
        name, value = prefix + "x" + str(index), term.feature.value(inputs[term.feature.column])
        coded[name] = bounded(term, value) if isinstance(term, Normal) else code_of(term, value)
        own = [next((t for t in m.terms if t.feature == term.feature), None) for m in members]
        for label, logs in zip(target.classes, evidence, strict=True):
            # A class that a group lacks is ruled out by its prior, whichever evidence it borrows.
            classes = [
                m.target.classes.index(label) if label in m.target.classes else 0 for m in members
            ]
            owners = list(zip(own, classes, strict=True))
            if isinstance(term, Normal):
                log = _log_density(owners, group, sql.column(name))
            else:
                log = _log_likelihood(
                    term, owners, model.overall.smoothing, group, sql.column(name)
                )
            logs.append(sql.call("coalesce", log, sql.double(0)))
    scoring = from_log_scores({"coded": coded}, target, list(map(sql.total, evidence)), prefix)
    if not explain:
        return scoring
    features = [term.feature for term in terms]
    return explained(scoring, target, lambda chosen: parts_of(features, evidence, chosen), prefix)


Owners = Sequence[tuple[Frequencies | Normal | None, int]]
"""For each group, its own term if it has one, and the class's place in that."""


def _coded_terms(model: GroupBayes) -> list[Frequencies | Normal]:
    """A number is coded twice if it has a density in some groups and bins in others."""
    terms = {(term.feature, type(term)): term for term in model.overall.terms}
    features = set(model.overall.features)
    for member in model.members:
        for term in member.terms:
            if term.feature in features:
                terms.setdefault((term.feature, type(term)), term)
    return list(terms.values())


def _by_group(values: Sequence[float], group: Expr) -> Expr:
    return sql.look_up(values, "DOUBLE", sql.plus(group, sql.number(1)))


def _log_prior(member: NaiveBayes, label: str) -> float:
    prior = dict(zip(member.target.classes, member.priors, strict=True)).get(label)
    return math.log(prior) if prior else IMPOSSIBLE


def _log_density(owners: Owners, group: Expr, value: Expr) -> Expr:
    def estimates(of: Callable[[float, float], float]) -> Expr:
        found = [
            of(t.means[k], t.deviations[k]) if isinstance(t, Normal) else 0.0 for t, k in owners
        ]
        return _by_group(found, group)

    distance = sql.minus(value, estimates(lambda mean, _: mean))
    z = sql.times(distance, estimates(lambda _, deviation: math.sqrt(0.5) / deviation))
    return sql.minus(estimates(lambda _, deviation: -math.log(deviation)), sql.times(z, z))


def _log_likelihood(
    overall: Frequencies, owners: Owners, smoothing: float, group: Expr, code: Expr
) -> Expr:
    width = len(overall.counts[0])

    def logs(term: Frequencies | Normal | None, place: int) -> Iterator[float]:
        known: dict[object, float] = {}
        if isinstance(term, Frequencies):
            likelihoods = term.likelihoods(smoothing)[place].tolist()
            known = dict(zip(term.values or range(len(likelihoods)), likelihoods, strict=True))
        for key in overall.values or range(width):
            likelihood = known.get(key, 1.0)  # a value that the group never had says nothing
            yield math.log(likelihood) if likelihood else IMPOSSIBLE

    table = [log for owner in owners for log in logs(*owner)]
    return sql.look_up(table, "DOUBLE", sql.plus(sql.times(group, sql.number(width)), code))
