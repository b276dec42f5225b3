"""Which version a rollback returns to."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Action = Literal["store", "promote", "rollback"]


class Change(NamedTuple):
    action: Action
    version: int
    """The version that it made live."""
    replaced: int | None


def version_before(changes: Sequence[Change], live: int) -> int | None:
    """Each rollback undoes one more change."""
    # Before changes were recorded, each version replaced the one before it.
    first = changes[0].replaced or 1 if changes else live
    earlier = list(range(1, first))
    for action, version, replaced in changes:
        if action == "rollback":
            earlier.pop()
        elif replaced is not None and replaced != version:
            if replaced in earlier:
                del earlier[earlier.index(replaced) :]
            earlier.append(replaced)
    return earlier[-1] if earlier else None
