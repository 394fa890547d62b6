"""A small labelled table, and ways to write it as people do."""

import numpy as np
import pandas as pd


def plants(n_per_class=10):
    """Sorted by class, with three measurements and a category."""
    random = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2], n_per_class)
    return pd.DataFrame(
        {
            "width": (2 * kind - 2 + random.normal(size=len(kind))).round(2),
            "height": (kind + 5 + random.normal(size=len(kind))).round(1),
            "price": random.uniform(500, 30_000, len(kind)).round(1),
            "soil": random.choice(["clay", "sand", "none"], len(kind)),
            "class": np.array(["café", "thé", "maté"])[kind],
        }
    )


def written(folder, content, name="table.csv"):
    """Write text, bytes or a DataFrame (as CSV), and return the path."""
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False, lineterminator="\n")
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def assert_holds(table, frame):
    """Check that a table or a chunk has the frame's values, the last column being the labels."""
    assert table.X.to_numpy().tolist() == frame.iloc[:, :-1].to_numpy().tolist()
    assert table.y.tolist() == frame.iloc[:, -1].tolist()
