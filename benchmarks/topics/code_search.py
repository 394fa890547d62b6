"""The search for random codes, beside keeping the best of 10,000 draws.

The figure given as accuracy is the least distance between rows, as a share of the code's length.
"""

from functools import partial

import numpy as np

from benchmarks.harness import Case
from ecoc import design_code

ENTRIES = {"dense": [-1, 1], "sparse": [-1, 0, 0, 1]}


def least_distances(books):
    opposed = (books > 0).astype(np.float32) @ (books < 0).astype(np.float32).swapaxes(1, 2)
    first, second = np.triu_indices(books.shape[1], 1)
    return (opposed[:, first, second] + opposed[:, second, first]).min(axis=1)


def problem(name, n_classes):
    return name, design_code(name, n_classes).shape


def search(data, clock):
    name, (n_classes, length) = data
    with clock("fit"):
        book = design_code(name, n_classes)
    return float(least_distances(book[None])[0] / length)


def draws(data, clock):
    """No draw is checked for validity, which spares the peer that work."""
    name, shape = data
    rng, entries = np.random.default_rng(0), np.array(ENTRIES[name], dtype=np.int8)
    with clock("fit"):
        batches = (rng.integers(len(entries), size=(50, *shape), dtype=np.int8) for _ in range(200))
        best = max(least_distances(entries[batch]).max() for batch in batches)
    return float(best / shape[1])


CASES = [
    Case(
        f"{name}, {n_classes} classes",
        partial(problem, name, n_classes),
        search,
        {"10,000 draws": draws} if n_classes <= 100 else {},
        group="code search",
    )
    for name in ENTRIES
    for n_classes in (6, 10, 26, 100, 1000)
]
