"""Says when boosting ends, and how many of its trees to keep."""

from dataclasses import dataclass

from sqlminer.data.budget import EarlyStopping
from sqlminer.learners.boosting.losses import Loss
from sqlminer.learners.boosting.main_effects import MainEffects
from sqlminer.learners.boosting.state import Measures
from sqlminer.learners.options import BoostingOptions


@dataclass(frozen=True)
class Checkpoint:
    trees: int
    effects: MainEffects
    variance: float
    """Of the validation loss, summed over the trees so far. Two checkpoints differ by its rise."""


@dataclass(frozen=True)
class Ending:
    kept: Checkpoint
    note: str | None


class Stopping:
    def __init__(self, options: BoostingOptions, loss: Loss, first: Measures) -> None:
        self._options, self._loss = options, loss
        self._negligible = first.training_loss * loss.negligible
        self.restart()

    def restart(self) -> None:
        """Losses on other validation rows cannot be compared with those so far."""
        self._validation = EarlyStopping(self._options.patience)
        self._checkpoints: list[Checkpoint] = []

    def check(self, now: Checkpoint, measures: Measures, is_last: bool) -> Ending | None:
        options, loss = self._options, measures.training_loss
        if (
            options.target_loss is not None
            and self._loss.in_users_units(loss) <= options.target_loss
        ):
            return Ending(now, f"Stopped after {now.trees} trees: the target loss was reached.")
        if options.early_stopping is not False and loss <= self._negligible:
            return Ending(now, f"Stopped after {now.trees} trees: next to no loss was left.")
        if measures.validation_loss is None:
            return Ending(now, None) if is_last else None
        self._validation.record(measures.validation_loss)
        self._checkpoints.append(now)
        has_stalled = now.trees - self._checkpoints[self._validation.best].trees >= options.patience
        if not (is_last or has_stalled):
            return None
        kept = self._kept()
        if has_stalled or kept is not now:
            note = f"Kept {kept.trees} of {now.trees} trees: the validation loss stopped falling."
        else:
            note = (
                f"The validation loss had not stopped falling at the cap of {now.trees} trees. "
                "Raise trees for a slightly better, larger model."
            )
        return Ending(kept, note)

    def _kept(self) -> Checkpoint:
        """The best or, unless the user asked for that, the last within a standard error of it.

        Stopping too soon costs more than stopping too late, since doubtful steps are small.
        """
        place, losses = self._validation.best, self._validation.losses
        best = self._checkpoints[place]
        if self._options.early_stopping or self._options.validation is not None:
            return best
        later = zip(self._checkpoints[place:], losses[place:], strict=True)
        return [
            c for c, loss in later if (loss - losses[place]) ** 2 <= c.variance - best.variance
        ][-1]
