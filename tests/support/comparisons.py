"""Small comparisons, real and made up."""

import numpy as np
import pandas as pd

import ecoc
from ecoc.evaluation import SCORES, Comparison
from ecoc.evaluation._comparison import folds_table


def small_compare(datasets="iris", **options):
    defaults = {"codes": "ova", "learners": "logistic", "cv": 3, "baselines": False, "n_jobs": 1}
    return ecoc.compare(datasets, **defaults | options)


def blobs(sizes, n_features=3):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(0).normal(size=(len(y), n_features)) + 2 * y[:, None], y


def assert_same_figures(first, second):
    """Both comparisons agree exactly, in everything but their times."""
    folds = (one.folds.drop(columns=["fit_time", "predict_time"]) for one in (first, second))
    pd.testing.assert_frame_equal(*(one.reset_index(drop=True) for one in folds), check_exact=True)


def made_up(datasets, codes, learners=("svm",), decoders=("likelihood",)):
    """A comparison of two folds with random figures, and no fitting."""
    names = ["dataset", "learner", "code", "decoder", "fold"]
    levels = [datasets, learners, codes, decoders, range(2)]
    rows = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    rng = np.random.default_rng(0)
    for figure in *SCORES, "fit_time", "predict_time", "yule_q", "repaired":
        rows[figure] = rng.uniform(0.5, 1, len(rows))
    rows = rows.assign(repeat=0, n_test=5, length=3, min_distance=1, q_pairs=2, unconverged=0)
    facts = {"rows": 10, "features": 2, "classes": 3, "untested_classes": 0, "folds": 2}
    facts |= {"digest": "", "protocol": "2 folds", "notes": [], "guesses": [], "ranked": True}
    settings = {
        "seed": 0,
        "repeats": 1,
        "tune": False,
        "calibrate": False,
        "metric": None,
        "versions": {"ecoc": ecoc.__version__},
        "datasets": dict.fromkeys(datasets, facts),
        "codes": {code: code for code in codes},
        "learners": {learner: learner for learner in learners},
        "decoder_definitions": {decoder: decoder for decoder in decoders},
        "decoders": list(decoders),
    }
    return Comparison(folds_table(rows), settings)


#: A user's file. Its code logs the process of each call, and at the call named in the file
#: "stop" does what that file says.
LOGGING_CODE = """
import os
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np

def logged(X, y):
    folder = Path(__file__).parent
    with open(folder / "calls", "a") as log:
        print(os.getpid(), file=log)
    with suppress(FileNotFoundError):  # Only the process that removes the file obeys it.
        call, how = (folder / "stop").read_text().split()
        if len((folder / "calls").read_text().split()) >= int(call):
            (folder / "stop").unlink()
            if how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise {"interrupt": KeyboardInterrupt, "fail": MemoryError}[how]
    return 2 * np.eye(len(set(y))) - 1
"""


def use_one_process(monkeypatch):
    """Fit users' files in this process, as starting workers takes seconds."""
    monkeypatch.setattr("ecoc.evaluation._workers._alone", lambda job, crashed: job.run())


class LoggingCode:
    def __init__(self, folder):
        self.folder = folder
        self.path = folder / "mine.py"
        self.path.write_text(LOGGING_CODE)
        self.spec = f"{self.path}:logged"

    def stop_at(self, call, how):
        (self.folder / "stop").write_text(f"{call} {how}")

    def calls(self):
        """Return the process of each call since this was last asked."""
        log = self.folder / "calls"
        processes = [int(line) for line in log.read_text().split()] if log.exists() else []
        log.unlink(missing_ok=True)
        return processes
