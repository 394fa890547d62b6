import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ecoc
import ecoc.metric

PROGRAM = """
import numpy as np
from sklearn.svm import SVC

import ecoc
from ecoc.codes import HECOC

model = ecoc.ECOCClassifier(ecoc.SVM(C=2), code=HECOC(), decoder=lambda book, scores: scores)
ecoc.ECOCClassifier(SVC(), code="ovo", calibration_cv=5).fit([[0.0], [1.0]], ["a", "b"])
labels: np.ndarray = model.fit(np.eye(2), [0, 1]).predict(np.eye(2))
ecoc.ECOCClassifier(cod="ovo")  # wrong
ecoc.ECOCClassifier("svm")  # wrong
ecoc.ECOCClassifier(decoder=3)  # wrong
ecoc.ECOCClasifier()  # wrong
ecoc.SVC().predict(None)  # wrong
ecoc.SVDD().fit(None)  # wrong


class Table:  # As a data frame or sparse matrix of any typed library is.
    shape: tuple[int, int]


samples: Table | list[list[float]] | np.ndarray
ecoc.SVM().fit(samples, [0, 1]).predict(samples)
ecoc.SVDD().fit(samples).score_samples(samples)
ecoc.codes.HECOC().fit(samples, [0, 1])
ecoc.data.as_table(samples, [0, 1])
"""


def test_mypy_finds_a_users_mistakes_and_nothing_else(tmp_path):
    api = pytest.importorskip("mypy.api")
    (tmp_path / "program.py").write_text(PROGRAM)
    options = "--follow-imports=silent", "--ignore-missing-imports", "--cache-dir=.mypy_cache/user"
    report = api.run([*options, str(tmp_path / "program.py")])[0]
    wrong = [number for number, line in enumerate(PROGRAM.split("\n"), 1) if "# wrong" in line]
    assert sorted(set(map(int, re.findall(r"program.py:(\d+): error", report)))) == wrong, report


@pytest.mark.parametrize(
    "package",
    [ecoc, ecoc.engine, ecoc.estimators, ecoc.learners, ecoc.metric, ecoc.report, ecoc.tabular],
)
def test_editors_see_every_name_that_a_package_imports_lazily(package):
    tree = ast.parse(Path(package.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    assert set(package.__all__) <= {alias.name for node in imports for alias in node.names}
    assert all(hasattr(package, name) and name in dir(package) for name in package.__all__)


def test_imports_are_lazy():
    program = (
        "import sys, ecoc; assert 'numpy' not in sys.modules;"
        "from ecoc.engine import FittedCode, Rejection; assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
