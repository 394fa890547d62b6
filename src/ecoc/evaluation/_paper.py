"""The experiment of Lei, Wang, Luo and Song (2015), on the bundled sets."""

from typing import Any

import numpy as np

from ecoc._typing import Array
from ecoc.codes import HECOC
from ecoc.data import DATASETS, load_dataset
from ecoc.evaluation._compare import compare
from ecoc.evaluation._comparison import Comparison

#: The paper's own codes, its proposal last.
CODES = ["ovo", "ova", "dense", "sparse", "decoc", "subclass", "hecoc"]
LEARNERS = ["logistic", "poly-svm"]
#: The paper does not say how its two decoders treat zeros, so each is run both ways.
DECODERS = ["hamming", "attenuated-hamming", "euclidean", "attenuated-euclidean", "likelihood"]

_QUICK_BELOW = 1000
_TEN_FOLDS_UP_TO = 2000


def compare_paper(*, quick: bool = False, **options: Any) -> Comparison:
    """Run the paper's protocol, with ``likelihood`` and HECOC's overlap measure beside it.

    Parameters
    ----------
    quick : bool, default=False
        Whether to use only the sets of under 1,000 rows.
    **options
        For `compare`: ``out``, ``n_jobs``, ``repeats``, ``metric`` and the like.
    """
    tables = [load_dataset(name) for name in DATASETS]
    tables = [table for table in tables if not quick or len(table.y) < _QUICK_BELOW]
    return compare(
        tables,
        codes={name: name for name in CODES} | {"hecoc-overlap": HECOC(separability="overlap")},
        learners=LEARNERS,
        decoders=DECODERS,
        cv={table.name: 10 if len(table.y) <= _TEN_FOLDS_UP_TO else 5 for table in tables},
        baselines=False,
        **options,
    )


def five_gaussians() -> tuple[Array, Array, HECOC]:
    """Return five Gaussian classes in the plane, and HECOC fitted as in the paper's illustration.

    The paper gives C and sigma, but not its classes' means and spreads. These are ours.
    """
    means = np.array([[0.0, 0.0], [1.5, 0.6], [4.6, 3.4], [6.4, 2.2], [0.6, 4.6]])
    y = np.repeat(np.arange(1, 6), 60)
    X = means[y - 1] + np.random.default_rng(0).normal(scale=0.45, size=(len(y), 2))
    design = HECOC(C=3.56, gamma=1 / (2 * 1.02**2), standardize=False, max_samples=None)
    return X, y, design.fit(X, y)
