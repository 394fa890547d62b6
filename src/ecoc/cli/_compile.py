"""``ecoc compile``"""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from time import perf_counter
from typing import Any

from ecoc.cli._terminal import progress_bar, say


def compile() -> None:
    """Compile all of ecoc's loops now, so that no later run waits. Use it to build an image."""
    start = perf_counter()
    with progress_bar() as progress, warnings.catch_warnings(action="ignore"):
        jobs = _jobs()
        for done, job in enumerate(jobs):
            progress("Compiling", done, len(jobs))
            job()
    say(f"Everything is compiled for this kind of processor ({perf_counter() - start:.0f} s).")


def _jobs() -> list[Callable[[], object]]:
    """Small fits that between them reach every loop, with every type of input."""
    import numpy as np
    from scipy import sparse

    from ecoc import SVM, ECOCClassifier, KernelLogistic, LearnedMetric, Logistic, design_code
    from ecoc._typing import Matrix
    from ecoc.decoding import DECODERS
    from ecoc.learners import KernelColumns, Learner

    rng = np.random.default_rng(0)
    wide = rng.normal(size=(320, 300))
    narrow, thin = wide[:, :5].copy(), sparse.csr_array(wide * (rng.random(wide.shape) < 0.05))

    def use(learner: Learner, X: Matrix, n_classes: int = 8, **options: Any) -> None:
        y = np.arange(X.shape[0]) % n_classes
        model = ECOCClassifier(learner, n_jobs=1, **options).fit(X, y)
        model.predict(X[:1])
        model.predict(X)
        if isinstance(model.model_, KernelColumns) and model.model_.expansion.vectors is not None:
            model.model_.expansion.kernel_values(X)

    def use_metric(kernel: str, X: Matrix) -> None:
        y = np.arange(X.shape[0]) % 3
        LearnedMetric(kernel=kernel, n_steps=2).fit(X, y).transform(X)
        KernelLogistic(C=1, kernel=kernel, n_landmarks=64).fit(X, y).predict_proba(X)

    kinds = [
        ("rbf", narrow),
        ("rbf", wide.astype(np.float32)),
        ("rbf", thin),
        ("linear", narrow),
        ("linear", thin),
    ]
    kinds.append(("precomputed", narrow @ narrow.T))
    long_indices = sparse.csr_array(
        (thin.data, thin.indices.astype(np.int64), thin.indptr.astype(np.int64))
    )
    forms = [narrow, wide, thin, long_indices]
    return [
        # A tight tolerance is solved in float64.
        *(partial(use, SVM(kernel=k, tol=tol), X) for tol, (k, X) in product((1e-3, 1e-6), kinds)),
        *(
            partial(use, Logistic(), X.astype(dtype), code="ova")
            for X, dtype in product(forms, "df")
        ),
        *(partial(use, SVM(), (wide > 0).astype(dtype)) for dtype in "df"),
        partial(use, SVM(), narrow, 30, code="ovo"),
        *(partial(use, SVM(), narrow, code="ovo", decoder=decoder) for decoder in DECODERS),
        *(partial(use, SVM(), narrow, 80, code=code) for code in ("hecoc", "ova", "dense")),
        *(
            partial(use_metric, kernel, X.astype(dtype))
            for kernel, X, dtype in product(("laplacian", "exponential"), (narrow, thin), "df")
        ),
        partial(design_code, "dense", n_classes=8),
    ]
