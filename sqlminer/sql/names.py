"""Column names made from users' labels."""

import re
from collections.abc import Iterable

# With "probability_" and a counter, this stays inside PostgreSQL's 63 bytes, the tightest limit.
_SUFFIX_BYTES = 36
_SPELLED = {"<=": " le ", ">=": " ge ", "<": " lt ", ">": " gt "}


def safe_suffixes(labels: Iterable[str]) -> tuple[str, ...]:
    """Names that need no quotes and are unique ignoring case.

    >>> safe_suffixes(["<=50K", "-1", "a b", "A/B", ""])
    ('le_50K', 'minus_1', 'a_b', 'A_B_2', 'blank')
    """
    taken: dict[str, str] = {}
    for label in labels:
        words = re.sub(r"[<>]=?", lambda sign: _SPELLED[sign[0]], re.sub(r"^-", "minus ", label))
        short = "_".join(re.findall(r"\w+", words)).encode()[:_SUFFIX_BYTES]
        suffix = stem = short.decode(errors="ignore") or "blank"
        copy = 1
        while suffix.casefold() in taken:
            copy += 1
            suffix = f"{stem}_{copy}"
        taken[suffix.casefold()] = suffix
    return tuple(taken.values())


def unused_prefix(names: Iterable[str]) -> str:
    """A start for helper columns that none of these columns has."""
    folded, prefix = [name.lower() for name in names], "_m_"
    while any(name.startswith(prefix) for name in folded):
        prefix = "_" + prefix
    return prefix
