"""A tree as Graphviz or Mermaid text."""

import re
import textwrap

from sqlminer.models.conditions import printable
from sqlminer.models.tree import Tree
from sqlminer.report.colours import MUTED, tint
from sqlminer.report.outline import Branch, branches

# Mermaid reads Markdown, HTML, maths, icons and directives even between quotes, so only what is
# known to be plain stays as it is. "direction LR" anywhere on a line makes it a statement.
_MERMAID_MARKUP = re.compile(r"[^\w ,.'=%()\x80-\U0010ffff]|%(?=%)|\b_+|_+\b|(?<=direction) |[.)] ")


def graphviz(tree: Tree) -> str:
    lines = [
        "digraph tree {",
        "  graph [rankdir=LR, nodesep=0.2];",
        f'  node [shape=box, style="rounded,filled", fillcolor=white, color="{MUTED}", '
        'fontname="Helvetica", fontsize=11, margin="0.2,0.08"];',
        f'  edge [color="{MUTED}"];',
    ]
    for index, branch in enumerate(branches(tree)):
        paint = f', color="{branch.colour}", fillcolor="{tint(branch.colour)}"'
        # The test goes in the node, since Graphviz puts an edge's label as near to its neighbour.
        label = _dot_label([branch.test] * bool(index) + _node_lines(tree, index, branch))
        lines.append(f"  n{index} [label={label}{paint if branch.rule_id else ''}];")
        if index:
            lines.append(f"  n{tree.nodes[index].parent} -> n{index};")
    return "\n".join([*lines, "}"])


def mermaid(tree: Tree) -> str:
    lines = ["flowchart LR"]
    leaves: dict[str, list[str]] = {}
    for index, branch in enumerate(branches(tree)):
        node = f"n{index}({_mermaid_label(_node_lines(tree, index, branch))})"
        edge = f"n{tree.nodes[index].parent} -->|{_mermaid_label([branch.test])}| " if index else ""
        lines.append(f"  {edge}{node}")
        if branch.rule_id:
            leaves.setdefault(branch.colour, []).append(f"n{index}")
    for number, (colour, nodes) in enumerate(leaves.items()):
        lines.append(f"  classDef leaf{number} fill:{tint(colour)},stroke:{colour},color:black")
        lines.append(f"  class {','.join(nodes)} leaf{number}")
    return "\n".join(lines)


def _node_lines(tree: Tree, index: int, branch: Branch) -> list[str]:
    lines = [] if index else [printable(tree.target.expression)]
    if branch.rule_id:
        lines.append(f"rule {branch.rule_id} → {branch.outcome}")
    elif branch.share is None:
        lines.append(f"mean {branch.outcome}")
    return lines + branch.facts


def _wrapped(lines: list[str]) -> list[str]:
    """A list of hundreds of categories would swamp the picture, and Graphviz would refuse it."""
    return [
        part
        for line in lines
        for part in textwrap.wrap(line, 40, max_lines=6, placeholder=" …", break_on_hyphens=False)
    ]


def _dot_label(lines: list[str]) -> str:
    # Graphviz expands HTML entities in plain strings too.
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in _wrapped(lines)) + '"'


def _mermaid_label(lines: list[str]) -> str:
    def codes(markup: re.Match[str]) -> str:
        return "".join(f"#{ord(character)};" for character in markup[0])

    return '"' + "<br>".join(_MERMAID_MARKUP.sub(codes, line) for line in _wrapped(lines)) + '"'
