"""Serving the default table model as ONNX, beside the same model in Python.

Ames is read from the folder that ECOC_EXTRA_DATA names; its labels are the column `class`.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pandas as pd

import ecoc
from benchmarks.data import extra_file
from benchmarks.harness import Case

N_SINGLE_ROWS, N_BATCH_ROWS = 1000, 100_000


def ames():
    table = pd.read_csv(extra_file("ames"))
    return SimpleNamespace(y=table.pop("class"), X=table, shared={})


def letter():
    dataset = ecoc.load_dataset("letter")
    return SimpleNamespace(X=pd.DataFrame(dataset.X).rename(columns=str), y=dataset.y, shared={})


def fitted(table):
    """Each contender has a process of its own, and fits there once for all its repeats."""
    if "model" not in table.shared:
        table.shared["model"] = ecoc.TableModel().fit(table.X, table.y)
    return table.shared["model"], table.X.iloc[np.arange(N_BATCH_ROWS) % len(table.X)]


def in_onnx_runtime(table, clock):
    model, rows = fitted(table)
    with TemporaryDirectory() as folder:
        with clock("export"):
            ecoc.export_onnx(model, Path(folder, "model.onnx"))
        with clock("start a session"):
            session = onnxruntime.InferenceSession(Path(folder, "model.onnx"))
    feed = {
        one.name: rows[[one.name]].astype("string").fillna("").to_numpy(object)
        if one.type == "tensor(string)"
        else rows[[one.name]].to_numpy(float)
        for one in session.get_inputs()
    }
    singles = [{name: feed[name][i : i + 1] for name in feed} for i in range(N_SINGLE_ROWS)]
    serve(partial(session.run, None), singles, feed, clock)


def in_python(table, clock):
    model, rows = fitted(table)
    serve(model.answers, [rows.iloc[i : i + 1] for i in range(N_SINGLE_ROWS)], rows, clock)


def serve(answer, singles, batch, clock):
    with clock(f"{N_SINGLE_ROWS:,} single rows"):
        for row in singles:
            answer(row)
    with clock(f"a batch of {N_BATCH_ROWS:,}"):
        answer(batch)


CASES = [
    Case(load.__name__, load, in_onnx_runtime, {"Python": in_python}) for load in (ames, letter)
]
