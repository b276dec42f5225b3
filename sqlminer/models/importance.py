"""Amounts by column, in the order and on the scale that importance is given in."""

from collections.abc import Mapping


def largest_first(amounts: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(amounts.items(), key=lambda item: -item[1]))


def as_shares(amounts: Mapping[str, float]) -> dict[str, float]:
    """Of their total, largest first."""
    total = sum(amounts.values()) or 1.0
    return {name: amount / total for name, amount in largest_first(amounts).items()}
