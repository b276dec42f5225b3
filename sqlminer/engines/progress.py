"""A progress bar on stderr for work that takes more than a moment."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.1


class Progress:
    def __init__(self, percent_done: Callable[[], float | None], enabled: bool) -> None:
        self.enabled = enabled
        self._percent_done = percent_done
        self.job = ""
        """Which part of a longer job the steps belong to."""
        self._step = ""

    def step(self, description: str) -> None:
        self._step = f"{self.job}: {description}" if self.job else description

    @contextmanager
    def shown(self) -> Iterator[None]:
        finished = threading.Event()
        painter = threading.Thread(target=self._paint, args=(finished,), daemon=True)
        painter.start()
        try:
            yield
        finally:
            finished.set()
            painter.join()

    def _paint(self, finished: threading.Event) -> None:
        if finished.wait(_QUIET_SECONDS):
            return
        from rich import console, progress  # slow to import, and most calls end sooner

        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TimeElapsedColumn(),
        )
        stderr = console.Console(stderr=True)
        with progress.Progress(
            *columns, console=stderr, transient=True, auto_refresh=False, redirect_stdout=False
        ) as bar:
            # Never complete, or the clock would stop. With no total, the bar only pulses.
            task = bar.add_task(self._step, total=None if self._percent_done() is None else 101)
            while not finished.wait(_REFRESH_SECONDS):
                percent = self._percent_done()
                bar.update(task, description=self._step, completed=percent, refresh=True)
