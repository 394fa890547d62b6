"""Whole commands, each in a fresh process, beside a script of pandas and scikit-learn.

The accuracy of a prediction case is on the training rows: it only shows that the work was done.
"""

import re
import subprocess
import sys
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import ecoc
from benchmarks.harness import Case

N_RUNS = 3
FOLDERS = TemporaryDirectory()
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
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    found = re.search(r"(?<!Balanced )[Aa]ccuracy: ([\d.]+)", done.stdout + done.stderr)
    return float(found[1]) if found else None


def warm_up():
    """Fit in each checkout's own process, since a release may not open another's models.

    This also fills the cache of compiled code, and keeps fitting out of a prediction's peak memory.
    """
    for name in "iris", "vehicle", "wine":
        (folder := Path(FOLDERS.name, name)).mkdir()
        table = ecoc.load_dataset(name)
        table.X.assign(**{"class": table.y}).to_csv(folder / "train.csv", index=False)
        execute(OURS["fit"], folder)
        execute(THEIRS["fit"], folder)


def timed(phase, command, name, n_to_predict, clock):
    folder = Path(FOLDERS.name, name)
    header, *lines = (folder / "train.csv").read_text().splitlines(keepends=True)
    with (folder / "rows.csv").open("w") as file:
        file.writelines(chain([header], islice(cycle(lines), n_to_predict)))
    for _ in range(N_RUNS):  # The best counts, as one process's time varies much.
        with clock(phase):
            accuracy = execute(command, folder)
    return accuracy


def case(title, phase, name, n_to_predict=0):
    ours, theirs = (partial(timed, phase, commands[phase], name) for commands in (OURS, THEIRS))
    return Case(title, lambda: n_to_predict, ours, {"scikit-learn script": theirs})


CASES = [
    Case("ecoc --help", int, partial(timed, "start", [*ECOC, "--help"], "iris")),
    case("ecoc fit, iris", "fit", "iris"),
    case("ecoc fit, vehicle", "fit", "vehicle"),
    case("ecoc predict, iris", "predict", "iris", 150),
    case("ecoc predict, vehicle", "predict", "vehicle", 846),
    case("ecoc predict, a million rows of wine", "predict", "wine", 1_000_000),
]
