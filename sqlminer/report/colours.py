"""One colour for each class, the same in trees, charts and diagrams."""

from sqlminer.data.target import Target

ACCENT = "#0072b2"
MUTED = "#8b96a3"
# After Okabe and Ito, whose colours stay apart for colour-blind readers.
PALETTE = (ACCENT, "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5cb8", "#7d6b3a")


def class_colour(target: Target, index: int) -> str:
    """Of two classes, the positive one is always the warm colour."""
    if len(target.classes) == 2:
        return PALETTE[index == target.positive]
    return PALETTE[index % len(PALETTE)]


def tint(colour: str) -> str:
    """Light enough to go behind dark text."""
    return "#" + bytes(255 - (255 - part) // 6 for part in bytes.fromhex(colour[1:])).hex()
