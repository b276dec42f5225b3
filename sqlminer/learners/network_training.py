"""Trains a network by Adam's steps until its validation loss stops falling, then on all the rows."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data.budget import MIN_ROWS_TO_VALIDATE, EarlyStopping, validation_share
from sqlminer.errors import OptionError
from sqlminer.learners.backpropagation import Backpropagation, products_per_row
from sqlminer.learners.detrending import Detrending
from sqlminer.learners.options import NetworkOptions

_BATCH_ROWS = 256, 2_048
_BATCH_PRODUCTS = 25_000_000
_LEARNING_RATE = 0.03
_WARM_UP_STEPS = 10
# The default penalty starts strong and weakens at each check, so validation chooses it too.
_FIRST_L2, _LAST_L2, _L2_DECAY = 6.0, 0.5, 0.8
# The steps between two checks, and their share of the steps so far if that is more.
_CHECK_STEPS, _CHECK_SHARE = 20, 0.05
_MIN_GAIN = 0.005
# As a share of the first loss. Without it, classes that can be separated would gain for ever.
_LOSS_FLOOR = 0.3
_MIN_FINAL_STEPS = 50
_MAX_STEPS = 6_000
_MIN_ROWS_IF_ASKED = 20


@dataclass
class _Adam:
    """The weights of one layer, and the state of their optimiser."""

    weights: Floats
    smoothed: Floats
    """A running mean of the recent weights, which is far less noisy than the last."""
    mean: Floats | float = 0.0
    square: Floats | float = 0.0
    steps: int = 0

    def step(self, slope: Floats, rate: float, decay: float) -> None:
        self.steps += 1
        slope[:, :-1] += decay * self.weights[:, :-1]
        self.mean = 0.9 * self.mean + 0.1 * slope
        self.square = 0.99 * self.square + 0.01 * slope**2
        spread = np.sqrt(self.square / (1 - 0.99**self.steps))
        direction = self.mean / (1 - 0.9**self.steps) / (spread + 1e-8)
        self.weights -= rate * min(self.steps / _WARM_UP_STEPS, 1.0) * direction
        self.smoothed += (self.weights - self.smoothed) * 10 / (self.steps + 9)


class NetworkTraining:
    """`rows` is the size of the shuffled table that `passes` reads. Its last rows validate."""

    def __init__(
        self,
        passes: Backpropagation,
        detrending: Detrending,
        layers: list[Floats],
        rows: int,
        options: NetworkOptions,
        random: np.random.Generator,
    ) -> None:
        self._passes, self._detrending, self._rows = passes, detrending, rows
        self._options, self._random = options, random
        self._layers = [_Adam(layer, layer.copy()) for layer in layers]
        self._l2 = self._last_l2 = _LAST_L2 if options.l2 is None else options.l2
        affordable = _BATCH_PRODUCTS // products_per_row(passes.encoding, layers)
        self._batch_rows = options.batch_rows or int(
            np.clip(min(rows // 50, affordable), *_BATCH_ROWS)
        )

    def run(self) -> tuple[list[Floats], list[str]]:
        """The trained layers, and notes on how training ended."""
        options, notes = self._options, []
        most = _MAX_STEPS
        if options.epochs:
            most = options.epochs * math.ceil(self._rows / self._batch_rows)
        final_steps = most
        if options.early_stopping or not options.epochs:
            notes.append(self._descend_until_stalled(2 * most // 3))
            final_steps = min(self._steps // 2 + _MIN_FINAL_STEPS, most - self._steps)
        # The rows that validated are learned from too, while the rate falls to nearly zero.
        for step, batch in enumerate(islice(self._batches(self._rows), final_steps), 1):
            self._step(batch, self._rows, min(2 * (1 - step / final_steps) + 0.02, 1.0))
        return self._smoothed(), notes

    @property
    def _steps(self) -> int:
        return self._layers[0].steps

    def _descend_until_stalled(self, most: int) -> str:
        """Goes back to the best check's weights and penalty, and says why it stopped."""
        checked = range(self._rows)[-math.ceil(self._rows * validation_share(self._rows)) :]
        if validates := self._validates():
            rows = checked.start
            self._l2 = _FIRST_L2 if self._options.l2 is None else self._l2
        else:
            rows, checked = self._rows, range(min(self._rows, max(len(checked), self._batch_rows)))
        batches, stopping = self._batches(rows), EarlyStopping(self._options.patience)
        first = self._passes.loss(self._smoothed(), checked)
        best, has_stalled = (deepcopy(self._layers), self._l2), False
        while self._steps < most and not has_stalled:
            count = max(_CHECK_STEPS, int(_CHECK_SHARE * self._steps))
            for batch in islice(batches, min(count, most - self._steps)):
                self._step(batch, rows, 1.0)
            loss = self._passes.loss(self._smoothed(), checked)
            stopping.record(_unless_negligible(loss, stopping.losses, first))
            if stopping.best == len(stopping.losses) - 1:
                best = deepcopy(self._layers), self._l2
            self._l2 = max(self._l2 * _L2_DECAY, self._last_l2)
            # A strong penalty can hold the loss level, so a stall counts only at the weakest.
            has_stalled = stopping.has_stalled and self._l2 == self._last_l2
        tried, kind = self._steps, "validation" if validates else "training"
        self._layers, self._l2 = best
        if has_stalled:
            return (
                f"Went on from step {self._steps:,} of {tried:,}, with all rows and "
                f"l2={self._l2:.2g}: the {kind} loss stopped falling."
            )
        return f"The {kind} loss was still falling after {tried:,} steps. Raise epochs."

    def _validates(self) -> bool:
        """If not, the loss on training rows ends the descent."""
        asked = self._options.early_stopping
        if asked and self._rows < _MIN_ROWS_IF_ASKED:
            raise OptionError(f"Early stopping needs {_MIN_ROWS_IF_ASKED} rows. Drop it.")
        return self._rows >= MIN_ROWS_TO_VALIDATE if asked is None else asked

    def _step(self, batch: range, rows: int, share_of_rate: float) -> None:
        self._passes.engine.progress.step(f"Step {self._steps + 1:,}")
        slopes = self._passes.slopes(self._plain([each.weights for each in self._layers]), batch)
        slopes[0] = self._detrending.residual_sums(slopes[0])
        rate = (self._options.learning_rate or _LEARNING_RATE) * share_of_rate
        for layer, slope in zip(self._layers, slopes, strict=True):
            layer.step(slope, rate, self._l2 / rows)

    def _batches(self, rows: int) -> Iterator[range]:
        count = math.ceil(rows / self._batch_rows)
        edges = [rows * number // count for number in range(count + 1)]
        while True:
            for number in self._random.permutation(count).tolist():
                yield range(edges[number], edges[number + 1])

    def _smoothed(self) -> list[Floats]:
        return self._plain([each.smoothed for each in self._layers])

    def _plain(self, layers: list[Floats]) -> list[Floats]:
        """As SQL takes them. Further digits are noise, and would double each statement's size."""
        first = self._detrending.plain_weights(layers[0])
        return [np.round(layer, 7) for layer in (first, *layers[1:])]


def _unless_negligible(loss: float, earlier: list[float], first: float) -> float:
    """The loss, or the lowest so far if it gains too little on that to be worth more steps.

    The gain is set against the loss removed and the loss left, whichever is less.
    """
    lowest = min(earlier, default=math.inf)
    scale = max(min(first - lowest, lowest + _LOSS_FLOOR * first), 0.0)
    return loss if loss < lowest - _MIN_GAIN * scale else lowest
