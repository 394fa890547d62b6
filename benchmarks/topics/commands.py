"""Whole commands, each in a fresh process, beside a script of pandas and scikit-learn.

The accuracy of a prediction case is on the training rows: it only shows that the work was done.
"""

import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import ecoc
from benchmarks.harness import Case

ECOC = [sys.executable, "-m", "ecoc"]
SCRIPT = [sys.executable, str(Path(__file__).parents[1] / "sklearn_script.py")]
OURS = {
    "fit": [*ECOC, "fit", "train.csv", "-o", "model.ecoc"],
    "predict": [*ECOC, "predict", "model.ecoc", "rows.csv", "-o", "out.csv"],
}
THEIRS = {
    "fit": [*SCRIPT, "fit", "train.csv", "model.joblib"],
    "predict": [*SCRIPT, "predict", "model.joblib", "rows.csv", "out.csv"],
}


def execute(command, folder):
    done = subprocess.run(command, cwd=folder.name, capture_output=True, text=True, check=True)
    found = re.search(r"ccuracy: ([\d.]+)", done.stdout + done.stderr)
    return float(found[1]) if found else None


def timed(phase, command, folder, clock):
    with clock(phase):
        return execute(command, folder)


def files(name, n_to_predict=0):
    """Write a bundled set as CSV; with rows to predict, also those and both models."""
    folder, table = TemporaryDirectory(), ecoc.load_dataset(name)
    frame = table.X.assign(**{"class": table.y})
    frame.to_csv(Path(folder.name, "train.csv"), index=False)
    # This also fills the cache of compiled code, so that every timed run is a warm one.
    execute(OURS["fit"], folder)
    if n_to_predict:
        execute(THEIRS["fit"], folder)
        header, *lines = Path(folder.name, "train.csv").read_text().splitlines(keepends=True)
        with Path(folder.name, "rows.csv").open("w") as file:
            file.write(header)
            file.writelines(lines[row % len(lines)] for row in range(n_to_predict))
    return folder


def case(title, phase, name, n_to_predict=0):
    peers = {"scikit-learn script": partial(timed, phase, THEIRS[phase])}
    return Case(
        title, partial(files, name, n_to_predict), partial(timed, phase, OURS[phase]), peers
    )


CASES = [
    Case("ecoc --help", TemporaryDirectory, partial(timed, "start", [*ECOC, "--help"])),
    case("ecoc fit, iris", "fit", "iris"),
    case("ecoc fit, vehicle", "fit", "vehicle"),
    case("ecoc predict, iris", "predict", "iris", 150),
    case("ecoc predict, a million rows of wine", "predict", "wine", 1_000_000),
]
