"""Charts as inline SVG. Their text stays text, which the browser draws in its own fonts."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from markupsafe import Markup
from rich.text import Text

from sqlminer.models.conditions import printable
from sqlminer.report.colours import ACCENT, MUTED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Narrow enough to be read on a phone without shrinking.
_WIDTH = 4.2
_LABEL_CELLS = 44
_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 10,
    "text.color": "#1f2933",
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6eaee",
    "xtick.color": "#566270",
    "ytick.color": "#566270",
}


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    x: Sequence[float]
    y: Sequence[float]


def curves(lines: Sequence[Line], x_label: str, y_label: str, *, dots: bool = False) -> Markup:
    """Shares against shares, over the diagonal."""

    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=1)
        for line in lines:
            axes.plot(line.x, line.y, "o-" if dots else "-", color=line.colour, markersize=4)
        axes.set(xlabel=x_label, ylabel=y_label, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        axes.grid()

    return _svg(draw, 3.7, f"{y_label} against {x_label.lower()}")


def bars(shares: Mapping[str, float], title: str) -> Markup:
    """Each name is above its bar, so that the layout does not depend on the browser's fonts."""

    def draw(axes: Axes) -> None:
        longest = max(shares.values())
        axes.barh(range(len(shares)), list(shares.values()), height=0.28, color=ACCENT)
        for place, (name, share) in enumerate(shares.items()):
            label = Text(printable(name))
            label.truncate(_LABEL_CELLS, overflow="ellipsis")
            axes.text(0, place - 0.26, label.plain, in_layout=False)
            axes.text(longest, place - 0.26, f"{share:.1%}", ha="right", in_layout=False)
        axes.set(xlim=(0, longest), ylim=(len(shares) - 0.7, -0.7))
        axes.set_axis_off()

    return _svg(draw, 0.1 + 0.4 * len(shares), title)


def _svg(draw: Callable[[Axes], None], height: float, title: str) -> Markup:
    from matplotlib import style  # slow to import
    from matplotlib.figure import Figure

    file = io.StringIO()
    # The salt keeps the ids of one page's charts apart, and the same from run to run.
    with style.context(["default", _STYLE | {"svg.hashsalt": title}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        draw(figure.add_subplot())
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(file, format="svg", transparent=True, metadata=blank)
    # Every chart numbers its groups from 1, and ids must be unique on a page.
    body = re.sub(r'<g id="[^"]*"', "<g", file.getvalue().partition("<svg")[2])
    return Markup('<svg role="img" aria-label="{}"').format(title) + Markup(body)
