"""Whole `ecoc fit` commands on many rows, many classes and text: seconds, memory and file size.

python -m benchmarks.studies.table_scale [TEXT]      # only the cases whose name holds TEXT
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import ecoc
from benchmarks.data import extra_file


def noisy(n_rows):
    X, y = make_classification(
        2_010_000, 20, n_informative=10, n_classes=5, flip_y=0.2, random_state=0
    )
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y)
    return frame[:n_rows], frame[-10_000:]


def overlapping(n_rows):
    """Five classes drawn from smooth probabilities, so that no border is sharp."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2_010_000, 20))
    logits = X[:, :5] + np.sin(2 * X[:, 5:10]) + X[:, 10:15] * X[:, :5] / 2
    frame = pd.DataFrame(X).add_prefix("x")
    frame["label"] = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return frame[:n_rows], frame[-10_000:]


def blobs(n_classes, per_class):
    rng = np.random.default_rng(0)
    y = rng.permutation(n_classes * per_class + 2000) % n_classes
    X = 1.3 * rng.normal(size=(n_classes, 20))[y] + rng.normal(size=(len(y), 20))
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y)
    return frame[:-2000], frame[-2000:]


def banking():
    frame = pd.read_csv(extra_file("banking")).rename(columns={"class": "label"})
    return frame[:10_003], frame[10_003:]


CASES = {
    "banking": (banking, []),
    "2,000 classes of 15 rows": (lambda: blobs(2000, 15), []),
    "500 classes of 20 rows, ovo": (lambda: blobs(500, 20), ["--code", "ovo"]),
    "200,000 noisy rows": (lambda: noisy(200_000), []),
    "2,000,000 noisy rows": (lambda: noisy(2_000_000), []),
    "200,000 overlapping rows": (lambda: overlapping(200_000), []),
    "2,000,000 overlapping rows": (lambda: overlapping(2_000_000), []),
}

#: A child's peak memory starts from its parent's, so the command reports its own.
COMMAND = """
import re, sys
from ecoc.cli import main
status = main(sys.argv[1:])
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr)
sys.exit(status)
"""


def measure(name, folder):
    make, options = CASES[name]
    (train, test), file, model = make(), folder / "rows.parquet", folder / "model.ecoc"
    train.to_parquet(file, index=False)
    command = [sys.executable, "-c", COMMAND, "fit", file, "-o", model, *options]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    seconds, peak = time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000
    loaded = ecoc.load(model)
    accuracy = loaded.score(test, test["label"])
    sizes = " | ".join(f"{os.path.getsize(one) / 1e6:.0f}" for one in (file, model))
    print(f"| {name} | {seconds:.1f} | {peak:.0f} | {sizes} | {100 * accuracy:.1f} |", flush=True)
    print(loaded.settings_, file=sys.stderr)


if __name__ == "__main__":
    print("| table | s | peak MB | data MB | model MB | accuracy % |\n|---|" + "---:|" * 5)
    for name in CASES:
        if "".join(sys.argv[1:]) in name:
            with TemporaryDirectory() as folder:
                measure(name, Path(folder))
