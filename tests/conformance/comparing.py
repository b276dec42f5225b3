"""Compares what an engine learned with what DuckDB learns from the same rows."""

import msgspec
import pytest

_COLUMNS = ("y", "tier", "amount", "w", "store")


def roles(target, **options):
    """Options for the table `shop` that leave out its other targets."""
    return {"target": target, "exclude": [c for c in _COLUMNS if c != target], **options}


def on_both(site, source, **options):
    return site.wh.train(source, **options), site.home.train(source, **options)


def learned(model):
    return msgspec.to_builtins(model._predictor)


def assert_close(ours, theirs, tolerance=1e-9):
    """Nested plain data, equal but for the rounding of its floats."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair, tolerance)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=tolerance, abs=tolerance)
    else:
        assert ours == theirs
