"""Small tables."""

import numpy as np
import pandas as pd


def fruit(n_rows=60, labels=("apple", "pear", "plum"), seed=0):
    """`weight` tells the first class from the others, and only `ripe` tells those apart."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(n_rows) % len(labels)
    return pd.DataFrame(
        {
            "id": [f"{number:03d}x" for number in range(n_rows)],
            "weight": (100 + 50 * (classes == 0) + rng.normal(size=n_rows)).round(3),
            "ripe": np.where(classes == 1, "YES", "NO"),
            "width": rng.normal(size=n_rows).round(3),
            "kind": np.array(labels, dtype=object)[classes],
        }
    )


def points(n_rows=40, n_classes=4, seed=0):
    y = np.arange(n_rows) % n_classes
    return 1.5 * np.eye(n_classes, 5)[y] + np.random.default_rng(seed).normal(size=(n_rows, 5)), y


def visits(n_patients=45, name="patient", seed=0):
    """Each patient has a class and measurements that have nothing to do with each other."""
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(n_patients), 6)
    values = rng.normal(size=(n_patients, 4))[patients] + rng.normal(0, 0.02, (len(patients), 4))
    table = pd.DataFrame(values.round(3), columns=list("abcd"))
    labels = np.array(["ash", "elm", "oak"])[rng.permutation(n_patients) % 3]
    return table.assign(**{name: [f"P{one}" for one in patients], "label": labels[patients]})
