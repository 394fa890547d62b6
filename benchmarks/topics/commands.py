"""Whole commands, each in a fresh process, beside a script of pandas and scikit-learn.

The accuracy of a prediction case is on the training rows: it only shows that the work was done.
"""

import re
import subprocess
import sys
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import ecoc
from benchmarks.harness import Case

N_RUNS = 3
ECOC = [sys.executable, "-m", "ecoc"]
SCRIPT = [sys.executable, str(Path(__file__).parents[1] / "sklearn_script.py")]
OURS = {
    "start": [*ECOC, "--help"],
    "fit": [*ECOC, "fit", "train.csv", "-o", "model.ecoc"],
    "predict": [*ECOC, "predict", "model.ecoc", "rows.csv", "-o", "out.csv"],
}
THEIRS = {
    "fit": [*SCRIPT, "fit", "train.csv", "model.joblib"],
    "predict": [*SCRIPT, "predict", "model.joblib", "rows.csv", "out.csv"],
}


def execute(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    found = re.search(r"(?<!Balanced )[Aa]ccuracy: ([\d.]+)", done.stdout + done.stderr)
    return float(found[1]) if found else None


def files(name, n_to_predict=0):
    """Return a bundled set as CSV, and so many of its rows to predict."""
    table = ecoc.load_dataset(name)
    training = table.X.assign(**{"class": table.y}).to_csv(index=False)
    header, *lines = training.splitlines(keepends=True)
    rows = header + "".join(islice(cycle(lines), n_to_predict))
    return {"train.csv": training, "rows.csv": rows}


def timed(phase, commands, texts, clock):
    """Each contender, and so each release, predicts from a model that it fitted itself."""
    with TemporaryDirectory() as folder:
        for name, text in texts.items():
            Path(folder, name).write_text(text)
        if phase == "predict":
            execute(commands["fit"], folder)
        for _ in range(N_RUNS):  # The best counts, so the first may fill a cache.
            with clock(phase):
                accuracy = execute(commands[phase], folder)
    return accuracy


def case(title, phase, name, n_to_predict=0):
    peers = {"scikit-learn script": partial(timed, phase, THEIRS)}
    return Case(title, partial(files, name, n_to_predict), partial(timed, phase, OURS), peers)


CASES = [
    Case("ecoc --help", dict, partial(timed, "start", OURS)),
    case("ecoc fit, iris", "fit", "iris"),
    case("ecoc fit, vehicle", "fit", "vehicle"),
    case("ecoc predict, iris", "predict", "iris", 150),
    case("ecoc predict, vehicle", "predict", "vehicle", 846),
    case("ecoc predict, a million rows of wine", "predict", "wine", 1_000_000),
]
