"""A whole process that imports ecoc, fits and predicts: with nothing compiled yet, then again."""

import os
import subprocess
import sys
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks.harness import Case

SCRIPT = """
import ecoc, sklearn.preprocessing
data = ecoc.load_dataset("yeast")
X = sklearn.preprocessing.scale(data.X)
ecoc.ECOCClassifier(ecoc.SVM(C={C})).fit(X, data.y).predict(X)
"""


def twice(C, _, clock):
    with TemporaryDirectory() as cache:
        for phase in ("first process", "second process"):
            with clock(phase):
                command = [sys.executable, "-c", SCRIPT.format(C=C)]
                subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)


CASES = [
    Case("float32 is enough", dict, partial(twice, 1)),
    Case("goes on in float64", dict, partial(twice, 10_000)),
]
