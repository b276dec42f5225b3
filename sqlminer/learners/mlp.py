"""A feed-forward network. SQL sums each mini-batch's gradient, and Python takes Adam's step."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sqlminer.counting.statistics import Floats
from sqlminer.data.dataset import Dataset
from sqlminer.data.encoder import Encoder, fit_encoder, rows_to_encode
from sqlminer.data.sampling import stratified
from sqlminer.engines.workspace import Workspace
from sqlminer.errors import OptionError
from sqlminer.learners.backpropagation import Backpropagation, products_per_row, shuffled_rows
from sqlminer.learners.encoded_parts import finish, standard_labels, starting_scores
from sqlminer.learners.fitted import Fit
from sqlminer.learners.options import NetworkOptions
from sqlminer.models.network import MAX_TERMS, Network, as_layer, output_count

_POOL_ROWS = 1_000_000
_ENCODED_ROWS = 100_000
_BATCH_ROWS = 256, 2_048
_BATCH_PRODUCTS = 25_000_000
_LEAST_STEPS = 250
_LEARNING_RATE = 0.03
_ROWS_TO_SPARE = 5_000
_ROWS_TO_VALIDATE = 20
_MOST_HELD_APART = 10_000
_CHECKS = 15
_MEASURED_ROWS = 20_000


@dataclass(frozen=True)
class _Plan:
    rows: int
    apart: int
    """Rows that judge when to stop. They follow the others."""
    batches: int
    steps: int


def fit_mlp(space: Workspace, data: Dataset, options: NetworkOptions) -> Fit:
    wanted = options.sample_rows(data.rows, _POOL_ROWS)
    measured = min(wanted, rows_to_encode(data, _ENCODED_ROWS))
    encoder = fit_encoder(space, data, measured, options.max_bins)
    encoding, target = encoder.encoding, data.target
    random = np.random.default_rng(options.seed)
    if len(target.classes) == 1 or not encoding.variances.any():
        layer = np.zeros((output_count(target), encoding.width + 1))
        layer[:, -1] = starting_scores(data)
        layer = standard_labels(space, encoder).restored(layer)
        return finish(space, encoder, Network(target, encoding, (as_layer(layer),)), [])

    layers, labels = _starting_layers(encoder, options, random), standard_labels(space, encoder)
    pool = stratified(data.class_rows, wanted)
    encoded = encoder.encoded(pool.take(space, data), pool, labels.value)
    table = space.store(shuffled_rows(encoding, encoded, options.seed))
    plan = _plan(space.rows_in(table), products_per_row(encoding, layers), options)
    passes = Backpropagation(space.engine, encoding, target, table)
    layers, notes = _train(passes, layers, plan, options, random)

    *hidden, last = (_rounded(layer) for layer in layers)
    model = Network(target, encoding, tuple(map(as_layer, [*hidden, labels.restored(last)])))
    if not pool.is_whole:
        notes.append(f"The network was trained on a sample of {space.rows_in(table):,} rows.")
    return finish(space, encoder, model, notes, _MEASURED_ROWS)


def _starting_layers(
    encoder: Encoder, options: NetworkOptions, random: np.random.Generator
) -> list[Floats]:
    encoding = encoder.encoding
    widths = [*options.hidden, output_count(encoder.data.target)]
    inputs = [len(encoding.names()), *options.hidden]
    if (terms := int(np.dot(widths, inputs))) > MAX_TERMS:
        raise OptionError(
            f"The network's SQL would have {terms:,} terms, and the limit is {MAX_TERMS:,}. "
            "Use fewer columns, or narrower layers in hidden."
        )
    layers = [
        random.normal(0, (0.5 / used) ** 0.5, (width, size + 1))
        for width, used, size in zip(widths, inputs, [encoding.width, *options.hidden], strict=True)
    ]
    layers[0][:, :-1] *= encoding.variances > 0  # what training never sees must say nothing
    layers[-1] *= 0.3
    layers[-1][:, -1] = starting_scores(encoder.data)
    return layers


def _plan(rows: int, products: int, options: NetworkOptions) -> _Plan:
    if options.early_stopping and rows < _ROWS_TO_VALIDATE:
        raise OptionError(f"Early stopping needs {_ROWS_TO_VALIDATE} rows. Drop it.")
    stops = rows >= _ROWS_TO_SPARE if options.early_stopping is None else options.early_stopping
    apart = min(rows // 10, _MOST_HELD_APART) if stops else 0
    size = options.batch_rows or int(
        np.clip(min(rows // 50, _BATCH_PRODUCTS // products), *_BATCH_ROWS)
    )
    batches = math.ceil((rows - apart) / size)
    steps = options.epochs * batches if options.epochs else max(batches, _LEAST_STEPS)
    return _Plan(rows - apart, apart, batches, steps)


def _train(
    passes: Backpropagation,
    layers: list[Floats],
    plan: _Plan,
    options: NetworkOptions,
    random: np.random.Generator,
) -> tuple[list[Floats], list[str]]:
    """The result is a running mean of the recent steps, which is far less noisy than the last."""
    decay = (1.0 if options.l2 is None else options.l2) / plan.rows
    optimisers, smoothed = [_Adam() for _ in layers], [layer.copy() for layer in layers]
    apart, best, lowest, best_step = range(plan.rows, plan.rows + plan.apart), smoothed, math.inf, 0
    between_checks = max(1, min(plan.steps // _CHECKS, max(plan.batches, _CHECKS)))
    for step, batch in zip(range(1, plan.steps + 1), _batches(plan, random), strict=False):
        passes.engine.progress.step(f"Step {step:,} of {plan.steps:,}")
        warmed, left = min(step / 10, 1.0), min(2 * (1 - step / plan.steps) + 0.02, 1.0)
        rate = (options.learning_rate or _LEARNING_RATE) * warmed * left
        slopes = passes.slopes([_rounded(layer) for layer in layers], batch)
        for layer, slope, optimiser, mean in zip(layers, slopes, optimisers, smoothed, strict=True):
            slope[:, :-1] += decay * layer[:, :-1]
            layer -= rate * optimiser.direction(slope)
            mean += (layer - mean) * 10 / (step + 9)
        if apart and (step % between_checks == 0 or step == plan.steps):
            if (loss := passes.loss(smoothed, apart)) < lowest:
                best, lowest, best_step = [mean.copy() for mean in smoothed], loss, step
            elif step - best_step >= options.patience * between_checks:
                note = f"Kept step {best_step:,} of {step:,}: the validation loss stopped falling."
                return best, [note]
    return best, []


def _batches(plan: _Plan, random: np.random.Generator) -> Iterator[range]:
    edges = [plan.rows * number // plan.batches for number in range(plan.batches + 1)]
    while True:
        for number in random.permutation(plan.batches).tolist():
            yield range(edges[number], edges[number + 1])


class _Adam:
    def __init__(self) -> None:
        self._mean: Floats = np.zeros(1)
        self._square: Floats = np.zeros(1)
        self._steps = 0

    def direction(self, slope: Floats) -> Floats:
        self._steps += 1
        self._mean = 0.9 * self._mean + 0.1 * slope
        self._square = 0.99 * self._square + 0.01 * slope**2
        spread = np.sqrt(self._square / (1 - 0.99**self._steps))
        return np.asarray(self._mean / (1 - 0.9**self._steps) / (spread + 1e-8))


def _rounded(layer: Floats) -> Floats:
    """Further digits are noise, and would double the size of each statement."""
    return np.round(layer, 7)
