"""The headline: an rbf SVM under four codes, on eighteen workloads, in about ten minutes."""

from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib import import_module

import ecoc
from benchmarks.data import blobs, clusters, digits, fashion_mnist, motifs, split, waveforms
from benchmarks.harness import Pace
from benchmarks.svm_peers import svm_case

#: Name, data, classes, C and gamma.
WORKLOADS = [
    ("satimage", partial(split, "satimage"), 6, 10, 0.1),
    ("letter", partial(split, "letter"), 26, 10, 0.25),
    ("shuttle", partial(split, "shuttle"), 7, 100, 0.5),
    ("Fashion-MNIST 10,000", partial(fashion_mnist, 10_000), 10, 10, 0.01),
    ("isolet", partial(split, "isolet1"), 26, 10, 1 / 617),
    ("leaves", partial(split, "leaves-texture"), 100, 10, 1 / 64),
    ("pendigits", partial(split, "pendigits"), 10, 10, 1 / 16),
    ("optdigits", partial(split, "optdigits"), 10, 10, 1 / 64),
    ("page-blocks", partial(split, "page-blocks"), 5, 10, 1 / 10),
    ("cnae-9", partial(split, "cnae-9"), 9, 10, 1 / 856),
    ("bach-choral", partial(split, "bach-choral"), 102, 10, "auto"),
    ("soybean", partial(split, "soybean"), 19, 10, "auto"),
    ("digits", digits, 10, 10, 1 / 64),
    ("clusters", partial(clusters, 8000, 40, 12), 12, 10, 1 / 40),
    ("binary motifs", partial(motifs, 3200), 3, 10, 1 / 40),
    ("waveforms", partial(waveforms, 5000), 3, 1, 1 / 21),
    ("segment", partial(split, "segment"), 7, 100, 1 / 19),
    ("noisy 50,000", partial(blobs, 50_000, 10, 3, spread=2.0, n_test=5000), 3, 1, 0.1),
]
#: `warm_up` has done the imports and the compiling. But a new process still touches its memory for
#: the first time, and BLAS's new threads spin for a tenth of a second.
PACE = Pace(enough_seconds=0.3, warm_up_seconds=1.0)


def warm_up():
    for library in ("sklearn.svm", "sklearnex.svm", "thundersvm"):
        with suppress(ImportError):
            import_module(library)
    for data in (blobs(900, 8, 9), blobs(900, 200, 9)):
        for code in ("ovo", "hecoc", "ova", "dense"):
            for tol in (1e-3, 1e-6):
                model = ecoc.ECOCClassifier(ecoc.SVM(tol=tol), code=code, n_jobs=1)
                model.fit(data.X, data.y).predict(data.X)


def cases(name, load, n_classes, C, gamma):
    load = cache(load)
    for code in ("ovo", "hecoc", "ova", "dense")[: 4 if n_classes >= 8 else 3]:
        # A dense code's columns are alike, and all of them would take the peers a minute or more.
        most = {"dense": 2 if name in ("letter", "Fashion-MNIST 10,000") else 6}.get(code)
        case = svm_case(name, load, code, group=code, most_columns=most, C=C, gamma=gamma)
        if name.startswith("noisy") and "intelex" in case.peers:  # It is the fastest there by far.
            case = replace(case, peers={"intelex": case.peers["intelex"]})
        yield replace(case, pace=PACE)


CASES = [case for workload in WORKLOADS for case in cases(*workload)]
