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


def twice(arguments, _, clock):
    with TemporaryDirectory() as cache:
        for phase in ("first process", "second process"):
            with clock(phase):
                command = [sys.executable, *arguments]
                variables = os.environ | {"NUMBA_CACHE_DIR": cache}
                subprocess.run(command, env=variables, check=True, capture_output=True)


CASES = [
    Case("float32 is enough", dict, partial(twice, ["-c", SCRIPT.format(C=1)])),
    Case("goes on in float64", dict, partial(twice, ["-c", SCRIPT.format(C=10_000)])),
    Case("ecoc fit", dict, partial(twice, ["-m", "ecoc", "fit", "yeast"])),
]
