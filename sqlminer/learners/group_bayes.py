"""Trains naive Bayes for each group from one set of counts, in which the groups are the folds."""

import msgspec

from sqlminer.data.dataset import Dataset
from sqlminer.data.groups import find_groups, group_number
from sqlminer.engines.workspace import Workspace
from sqlminer.learners.fitted import Fit
from sqlminer.learners.naive_bayes import BayesCounts
from sqlminer.learners.options import BayesOptions
from sqlminer.models.group_bayes import GroupBayes
from sqlminer.sql import expressions as sql
from sqlminer.sql.templates import render


def fit_group_bayes(space: Workspace, data: Dataset, options: BayesOptions) -> Fit:
    groups, rows = find_groups(space.engine, data, options.by or ""), data.training
    number = group_number(groups.feature, groups.names, rows.inputs[groups.feature.column])
    columns = [*rows.columns, sql.column("draw"), sql.alias(number, "fold")]
    numbered = rows.with_query(render("select", columns=columns, query=rows.query))
    everything = options if options.exact else msgspec.structs.replace(options, sample="all")
    counts = BayesCounts(
        space, groups.others.with_training(numbered), everything, len(groups.names)
    )
    members = tuple(counts.model([place]) for place in range(len(groups.names)))
    model = GroupBayes(groups.feature, groups.names, members, counts.model())
    note = (
        f"One model for each of the {len(members):,} groups of {groups.feature.column}. "
        "A new group gets the model of all rows."
    )
    profile = counts.profile
    return Fit(model, data.class_shares, profile.left_out, [*profile.notes, note], [], None)
