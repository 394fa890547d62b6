"""``ecoc demo``"""

from time import perf_counter
from typing import TYPE_CHECKING, Any

from ecoc.cli._terminal import progress_bar, say

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from ecoc._typing import Array

    Labelled = tuple[Array, Array]

_SVM_OPTIONS: dict[str, Any] = {"C": 10, "gamma": 0.25}


def demo() -> None:
    """Train HECOC on the bundled letter data, beside scikit-learn's SVC."""
    with progress_bar() as progress:
        progress("Loading", 0, 1)
        from sklearn.svm import SVC

        from ecoc import SVM, ECOCClassifier
        from ecoc.report import tree_lines

        train, test = _letter()
        progress("Compiling (slow on the first run only)", 0, 1)
        ECOCClassifier(SVM(**_SVM_OPTIONS)).fit(*train).predict(test[0])
        hecoc = ECOCClassifier(SVM(**_SVM_OPTIONS))
        hecoc_figures = _figures(hecoc, train, test, progress=progress)
        progress("Training scikit-learn's SVC", 0, 1)
        svc = SVC(**_SVM_OPTIONS)
        svc_figures = _figures(svc, train, test)

    say("The class tree of the letter data. Letters that are hard to tell apart are split last.")
    say()
    for line in tree_lines(hecoc.code_.linkage_, hecoc.classes_):
        say(line)
    say()
    say(f"{len(train[1]):,} training rows, {len(test[1]):,} test rows, Gaussian SVMs")
    say(f"{'':18}{'SVMs':>5}{'test accuracy':>15}{'fit':>10}{'predict':>11}")
    say(f"{'ecoc HECOC':18}{hecoc.code_.n_columns_:5}{hecoc_figures}")
    say(f"{'scikit-learn SVC':18}{len(svc.intercept_):5}{svc_figures}")


def _letter() -> tuple["Labelled", "Labelled"]:
    """Return the standardised training and test parts, each as (X, y)."""
    from sklearn.preprocessing import StandardScaler

    from ecoc import load_dataset

    table = load_dataset("letter")
    split, y = table.n_train, table.y.to_numpy(dtype=str)
    X = StandardScaler().fit(table.X[:split]).transform(table.X)
    return (X[:split], y[:split]), (X[split:], y[split:])


def _figures(model: "BaseEstimator", train: "Labelled", test: "Labelled", **options: object) -> str:
    start = perf_counter()
    model.fit(*train, **options)
    fitted = perf_counter()
    predicted = model.predict(test[0])
    done = perf_counter()
    return f"{(predicted == test[1]).mean():15.2%}{fitted - start:8.2f} s{done - fitted:9.3f} s"
