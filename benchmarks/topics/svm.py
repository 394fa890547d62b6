"""The headline: an rbf SVM under four codes, on fourteen workloads."""

from functools import partial

from benchmarks.data import clusters, digits, fashion_mnist, split
from benchmarks.svm_peers import svm_case

#: Name, data, C and gamma. The last four played no part in tuning the solver.
WORKLOADS = [
    ("satimage", partial(split, "satimage"), 10, 0.1),
    ("letter", partial(split, "letter"), 10, 0.25),
    ("shuttle", partial(split, "shuttle"), 100, 0.5),
    ("Fashion-MNIST 10,000", partial(fashion_mnist, 10_000), 10, 0.01),
    ("isolet", partial(split, "isolet1"), 10, 1 / 617),
    ("leaves", partial(split, "leaves-texture"), 10, 1 / 64),
    ("pendigits", partial(split, "pendigits"), 10, 1 / 16),
    ("optdigits", partial(split, "optdigits"), 10, 1 / 64),
    ("page-blocks", partial(split, "page-blocks"), 10, 1 / 10),
    ("cnae-9", partial(split, "cnae-9"), 10, 1 / 856),
    ("bach-choral", partial(split, "bach-choral"), 10, "auto"),
    ("soybean", partial(split, "soybean"), 10, "auto"),
    ("digits", digits, 10, 1 / 64),
    ("clusters", partial(clusters, 8000, 40, 12), 10, 1 / 40),
]

CASES = [
    svm_case(name, load, code, group=code, C=C, gamma=gamma)
    for code in ("ovo", "hecoc", "ova", "dense")
    for name, load, C, gamma in WORKLOADS
]
