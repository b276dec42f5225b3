"""Renders the templates of pages/, in which a Python string can only become text."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sqlminer.models.conditions import printable
from sqlminer.report.colours import tint


def render_html(template: str, /, **values: object) -> Markup:
    return Markup(_environment().get_template(template + ".html.j2").render(values))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("sqlminer.report", "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "printable": printable,
        "tint": tint,
        "percent": "{:.1%}".format,
        "amount": "{:,.10g}".format,
    }
    return environment
