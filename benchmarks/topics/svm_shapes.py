"""What an rbf benchmark hides: tiny inputs, other kernels, sparse text, noise, extreme C, SVDD."""

from functools import partial

import numpy as np
from sklearn.svm import LinearSVC

import ecoc
from benchmarks.data import banking, blobs, sparse_text, split
from benchmarks.harness import Case, classifier
from benchmarks.svm_peers import peers_for, scikit_learn, svm_case

POLYNOMIAL = {"kernel": "poly", "degree": 3, "coef0": 1.0, "C": 2}
noisy = partial(blobs, 8000, 10, 8, spread=2.0)


def one_row(make):
    def contend(data, clock):
        model = make().fit(data.X, data.y)
        for row in range(50):
            with clock("predict one row"):
                model.predict(data.X_test[row : row + 1])

    return contend


def one_class(make):
    def contend(data, clock):
        with clock("fit"):
            model = make().fit(data.X)
        with clock("predict"):
            inside = model.predict(data.X_test) == 1
        return float(np.mean(inside))

    return contend


def one_class_svm(nu):
    from sklearn.svm import OneClassSVM

    return OneClassSVM(nu=nu, cache_size=2048)


def ours(estimator, **options):
    return classifier(lambda _: estimator(**options))


def text(code):
    return classifier(lambda _: ecoc.ECOCClassifier(ecoc.SVM(kernel="linear"), code=code))


def kernel(name):
    return classifier(lambda _: ecoc.ECOCClassifier(ecoc.SVM(C=10, kernel=name)))


def drop_in(name, **options):
    peers = {peer: run for peer, run in peers_for("ovo", options).items() if peer != "SVC, 2 jobs"}
    return Case(
        f"ecoc.SVC, {name}", partial(split, name), classifier(lambda _: ecoc.SVC(**options)), peers
    )


CASES = [
    drop_in("satimage", C=10, gamma=0.1),
    drop_in("letter", C=10, gamma=0.25),
    *(
        Case(
            f"{name} kernel, letter",
            partial(split, "letter"),
            kernel(name),
            {"our rbf": kernel("rbf")},
        )
        for name in ("exponential", "laplacian")
    ),
    *(
        Case(f"banking, linear, {code}", banking, text(code), {"LinearSVC": ours(LinearSVC)})
        for code in ("ova", "ovo")
    ),
    *(
        Case(
            f"one binary problem of {n_rows:,} rows, C = {C}",
            partial(blobs, n_rows, n_features, 2, spread=n_features**0.5),
            ours(ecoc.SVM, C=C, n_jobs=2),
            {"one thread": ours(ecoc.SVM, C=C, n_jobs=1)},
        )
        for n_rows, n_features, C in ((50_000, 10, 1), (20_000, 200, 10))
    ),
    Case(
        "one SVDD of 100,000 rows",
        partial(blobs, 100_000, 20, 2, spread=20**0.5),
        one_class(partial(ecoc.SVDD, n_jobs=2)),
        {"one thread": one_class(partial(ecoc.SVDD, n_jobs=1))},
    ),
    *(
        svm_case("150 rows", partial(blobs, 150, 4, 3), code, C=10, gamma=0.25)
        for code in ("ovo", "hecoc", "ova")
    ),
    *(
        Case(
            f"letter, {code}",
            partial(split, "letter"),
            one_row(partial(ecoc.ECOCClassifier, ecoc.SVM(C=10, gamma=0.25), code=code)),
            {"SVC": one_row(partial(scikit_learn, C=10, gamma=0.25))},
        )
        for code in ("ovo", "hecoc")
    ),
    *(
        svm_case(f"{kind} kernel, {name}", partial(split, name), code, gamma=gamma, **options)
        for kind, options in (("polynomial", POLYNOMIAL), ("linear", {"kernel": "linear", "C": 1}))
        for name, gamma in (("satimage", 1 / 36), ("letter", 1 / 16))
        for code in ("ovo", "hecoc")
    ),
    *(
        svm_case(
            f"sparse text, {kernel}", partial(sparse_text, 4000), "ovo", kernel=kernel, gamma=1.0
        )
        for kernel in ("rbf", "linear")
    ),
    *(svm_case(f"noisy, C = {C:g}", noisy, "ovo", C=C, gamma=0.1) for C in (0.01, 1, 100, 10_000)),
    *(
        svm_case(f"satimage, C = {C:g}", partial(split, "satimage"), "ovo", C=C, gamma=0.1)
        for C in (0.01, 10_000)
    ),
    # For these the accuracy column is the share of new rows that fall inside.
    *(
        Case(
            f"SVDD, 20,000 rows, nu = {nu}",
            partial(blobs, 20_000, 16, 5),
            one_class(partial(ecoc.SVDD, nu=nu)),
            {"OneClassSVM": one_class(partial(one_class_svm, nu))},
        )
        for nu in (0.01, 0.1, 0.5)
    ),
]
