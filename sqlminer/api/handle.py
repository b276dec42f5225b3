"""What every part of a model's handle works from."""

from collections.abc import Sequence

from sqlminer.api.on_engine import OnEngine
from sqlminer.catalog.store import Entry
from sqlminer.engines.engine import Engine
from sqlminer.errors import OptionError
from sqlminer.models.bayes import NaiveBayes
from sqlminer.models.tree import Tree

Keep = Sequence[str] | str | None


class Handle(OnEngine):
    def __init__(self, engine: Engine, entry: Entry) -> None:
        self._engine = engine
        self._entry = entry
        self._trained = entry.trained
        self._predictor = entry.trained.predictor
        self.algorithm = entry.trained.algorithm

    @property
    def _tree(self) -> Tree:
        if not isinstance(self._predictor, Tree):
            raise OptionError(
                f"That is for trees on their own, and this is {self.algorithm}. Use explain or to_sql."
            )
        return self._predictor

    @property
    def _bayes(self) -> NaiveBayes:
        if not isinstance(self._predictor, NaiveBayes):
            raise OptionError(
                f"Only naive_bayes has probability tables, and this is a {self.algorithm} model."
            )
        return self._predictor
