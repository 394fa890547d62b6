"""Large inputs, and how time and memory grow with rows, features and classes."""

from functools import partial

import ecoc
from benchmarks.data import blobs, fashion_mnist
from benchmarks.harness import Case, classifier
from benchmarks.svm_peers import svm_case


def alone(name, load, **options):
    return Case(name, load, classifier(lambda _: ecoc.ECOCClassifier(ecoc.SVM(C=10, **options))))


def design(data, clock):
    with clock("design"):
        ecoc.codes.HECOC().fit(data.X, data.y)


def predict_only(data, clock):
    with clock("predict 100,000 rows"):
        predicted = data.shared["model"].predict(data.X_test)
    return float((predicted == data.y_test).mean())


many_classes = partial(blobs, 100_000, 32, 1000, n_test=100_000)


def many_classes_fitted():
    data = many_classes()
    data.shared["model"] = ecoc.ECOCClassifier(ecoc.SVM(C=10)).fit(data.X, data.y)
    return data


CASES = [
    *(
        svm_case("Fashion-MNIST 60,000", fashion_mnist, code, C=10, gamma=0.01)
        for code in ("ovo", "hecoc")
    ),
    Case("1,000 classes of 100 rows", many_classes, design),
    alone("1,000 classes of 100 rows, hecoc", partial(many_classes, n_test=1000)),
    Case("1,000 classes of 100 rows, fitted", many_classes_fitted, predict_only),
    Case(
        "30,000 noisy rows",
        partial(blobs, 30_000, 8, 4, spread=2.0),
        classifier(lambda _: ecoc.ECOCClassifier()),
    ),
    *(
        alone(
            f"500,000 rows, cache of {megabytes} MB",
            partial(blobs, 500_000, 16, 10, spread=0.6),
            cache_size=megabytes,
        )
        for megabytes in (2048, 256, 16)
    ),
    *(
        alone(
            f"{rows:,} rows, {features} features, {classes} classes",
            partial(blobs, rows, features, classes, spread=(features / 16) ** 0.5),
        )
        for rows, features, classes in (
            (5000, 20, 10),
            (50_000, 20, 10),
            (5000, 200, 10),
            (5000, 20, 100),
        )
    ),
]
