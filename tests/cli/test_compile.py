import numpy as np
from numba.core import event
from scipy import sparse
from support.kernels import overlapping

from ecoc import SVDD, SVM, ECOCClassifier, KernelLogistic, Logistic, TableModel
from ecoc.cli import main


def test_after_it_other_data_and_options_compile_nothing(capsys):
    assert main(["compile"]) == 0
    assert "Everything is compiled" in capsys.readouterr().out
    X, y = overlapping(700, 130, n_classes=9)
    thin = sparse.csr_matrix(X * (np.abs(X) > 2.5), dtype=np.float32)
    with event.install_recorder("numba:compile") as compiles:
        for samples in (X[:, :3], X.astype(np.float32), thin):
            SVDD(kernel="laplacian").fit(samples).predict(samples)
            for learner in (SVM(kernel="exponential", tol=1e-7), SVM(kernel="linear"), Logistic()):
                ECOCClassifier(learner, calibration_cv=2).fit(samples, y).predict_proba(samples)
            KernelLogistic().fit(samples, y).predict_proba(samples)
        model = TableModel().fit(X[:, :6], y)
        model.answers(X[:1, :6])
        model.answers(X[:, :6])
    assert [started.data["dispatcher"].__name__ for _, started in compiles.buffer] == []
