"""Runs contenders side by side, and prints their times, ratios and quality."""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from time import perf_counter


@dataclass
class Contender:
    name: str
    run: Callable[[], object]
    quality: Callable[[object], str] = lambda result: ""
    """Untimed. It is given what `run` returned."""


def race(title, contenders, repeats):
    """Ratios are to the first contender. Turns alternate, so that a slow spell hits all alike."""
    seconds, qualities = [[] for _ in contenders], {}
    for turn in range(repeats):
        for contender, times in zip(contenders, seconds, strict=True):
            gc.collect()
            started = perf_counter()
            result = contender.run()
            times.append(perf_counter() - started)
            if turn == repeats - 1:
                qualities[contender.name] = contender.quality(result)
    print(f"\n{title} (seconds, and as a multiple of the first)")
    for contender, times in zip(contenders, seconds, strict=True):
        ratio = "" if times is seconds[0] else f"{median(times) / median(seconds[0]):.2f}x"
        line = (
            f"  {contender.name:<48}{median(times):8.2f} s{ratio:>9}  {qualities[contender.name]}"
        )
        turns = ", ".join(f"{each:.2f}" for each in times)
        print(line.rstrip() + f"  ({turns})" * (repeats > 1), flush=True)
