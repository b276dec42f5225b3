"""Models and their quality as a notebook's cell output, with no script and no chart."""

from sqlminer.catalog.store import Entry
from sqlminer.data.target import Target
from sqlminer.metrics.figures import Figures
from sqlminer.report.markup import render_html
from sqlminer.report.model_parts import cell_part, summary_values
from sqlminer.report.quality_parts import class_values, quality_table


def model_html(entry: Entry) -> str:
    trained = entry.trained
    cell = render_html(
        "model_cell",
        **summary_values(entry),
        model=cell_part(trained.predictor),
        quality=quality_table(trained.measured, trained.predictor.target),
        only_training=not (trained.holdout or trained.out_of_bag),
    )
    return str(cell)


def evaluation_html(figures: Figures, target: Target) -> str:
    quality = quality_table({"model": figures}, target)
    return str(render_html("evaluation_cell", quality=quality, **class_values(figures, target)))
