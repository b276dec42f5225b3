"""A table of mixed columns, and its encoding as scikit-learn takes it."""

import numpy as np
import pandas as pd


def mixed_rows(rows, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": random.normal(50, 10, rows),
            "b": random.lognormal(0, 1, rows) / 1000,
            "gappy": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
            "colour": random.choice(["blue", "green", "red"], rows),
            "size": random.choice(["l", "m", "s", "xl"], rows),
        }
    )
    signal = (frame.a - 50) / 10 + 300 * frame.b + frame.gappy.fillna(1) - (frame.colour == "red")
    noisy = signal + random.logistic(size=rows)
    return frame.assign(
        amount=100 + 5 * noisy,
        flag=(noisy > 0.5).astype(int),
        grade=np.array(["x", "y", "z"])[np.digitize(noisy + (frame["size"] == "s"), [-0.5, 1.5])],
    )


FEATURES = ["a", "b", "gappy", "colour", "size"]


def encoded(frame, fitted_on=None, standardize=True):
    """Columns are named as `terms` names a model's coefficients."""
    numbers, known = frame[FEATURES[:3]], (frame if fitted_on is None else fitted_on)[FEATURES[:3]]
    filled = numbers.fillna(known.mean())
    if standardize:
        filled = (filled - known.mean()) / known.std(ddof=0)
    flags = {"gappy=missing": numbers.gappy.isna()}
    return (
        filled.assign(**flags)
        .join(pd.get_dummies(frame[FEATURES[3:]], prefix_sep="="))
        .astype(float)
    )


def terms(coefficients):
    def name(row):
        ending = {"number": "", "value": f"={row.value}", "missing": "=missing"}
        return "intercept" if row.term == "intercept" else row.feature + ending[row.term]

    return coefficients.set_axis([name(row) for row in coefficients.itertuples()])
