"""Whatever field of a file is edited, loading raises ValueError or gives a model that predicts.

The files have valid checksums, so only the schema stands between an edit and compiled code. The
tests try one edit of each field. To try them all:

    PYTHONPATH=tests python tests/persistence/test_edited_files.py
"""

import io
import json
import math
import random
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support.specimens import specimens
from support.stored_models import SAVED, stored_rows

import ecoc
from ecoc.persistence import load_predictor

LARGEST = np.iinfo(np.int64).max
REMOVED = object()


class Archive:
    """A model file as JSON and arrays, which can be edited in place."""

    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.content = json.loads(self.members.pop("model.json"))

    def array(self, reference):
        member = np.load(io.BytesIO(self.members[f"arrays/{reference['number']}.npy"]))
        if reference["type"] == "array":
            return member
        start, shape = reference["start"], reference["shape"]
        return member[start : start + math.prod(shape)].reshape(shape)

    def write_edited(self, path, holder, key, value):
        members, before = dict(self.members), holder[key]
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value)
            members[f"arrays/{len(self.members)}.npy"] = buffer.getvalue()
            value = {"type": "array", "number": len(self.members)}
        holder[key] = value
        if value is REMOVED:
            del holder[key]
        members["model.json"] = json.dumps(self.content)
        holder[key] = before
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)


def fields(value, name="model"):
    """Yield (a name for the field, what holds it, its key there), at every depth."""
    if isinstance(value, dict):
        is_plumbing = value["type"] in ("slice", "array", "repeat")
        if value["type"] not in ("sparse", "objects", "tuple", "dict"):
            name = value["type"]
        for key in list(value):
            if not (is_plumbing and key == "type"):
                yield f"{name}.{key}", value, key
                yield from fields(value[key], f"{name}.{key}")
    elif isinstance(value, list) and value:
        yield f"{name}[0]", value, 0
        for item in value:
            yield from fields(item, f"{name}[0]")


def edits(value, archive):
    """Return the subtle edits of a value, which keep its type, and then the gross ones."""
    gross = [None, "x", 1, -1.5, [], [[1]], np.zeros(0), np.ones((2, 2), int), REMOVED]
    if isinstance(value, bool):
        return [not value], gross
    if isinstance(value, int):
        return [0, -1, value + 1, value - 1, int(LARGEST), 10**30], gross
    if isinstance(value, float):
        return [0.0, -value, 1e308, 1e-320, math.nan, math.inf], gross
    if isinstance(value, str):
        return ["", value + "x", "precomputed", "csr", "csc", "unsaved"], gross
    if isinstance(value, list):
        return [value[:-1], value + value[:1], value[::-1], []], gross
    if value is None:
        return [1, np.arange(2), np.ones(3)], gross
    if value["type"] in ("array", "slice"):
        return list(array_edits(archive.array(value))), gross
    others = [holder[key] for _, holder, key in fields(archive.content["model"])]
    alike = [one for one in others if isinstance(one, dict) and one["type"] == value["type"]]
    return json.loads(json.dumps([one for one in alike if one is not value][:3])), gross


def array_edits(array):
    yield from (array[:-1], array[:0], array[None], array[::-1], np.concatenate([array, array]))
    yield np.zeros_like(array)
    if array.ndim == 2:
        yield from (array[:, :-1], array[:, :0], array.T)
    if array.dtype.kind == "i":
        yield from (array + 100, array - 100, array.astype(float), array.astype(np.uint64))
        if array.ndim == 1 and len(array) > 3:  # The differences overflow, and so look sorted.
            yield np.array([0, LARGEST, -2, *array[3:]], np.int64)
    if array.dtype.kind == "f":
        yield from (array * np.nan, array + np.inf, -array, np.full_like(array, 1e30))
        yield from (array.astype(int), array.astype(np.float16))


def inputs_of(model):
    names = np.asarray(getattr(model, "feature_names_in_", [])).tolist()
    return names, getattr(model, "n_features_in_", None)


def faults(files, scratch, n_edits=None):
    """Edit each kind of field where it first occurs; yield the edits that break the rule."""
    seen, rng = set(), random.Random(0)
    for path, rows in files:
        archive = Archive(path)
        is_table = archive.content["model"]["type"] == "table-model"
        loaders = [ecoc.load, load_predictor] if is_table else [ecoc.load]
        inputs = {load: inputs_of(load(path)) for load in loaders}
        for name, holder, key in list(fields(archive.content["model"])):
            value = holder[key]
            kind = name, value["type"] if isinstance(value, dict) else type(value)
            if kind in seen:
                continue
            seen.add(kind)
            subtle, gross = edits(value, archive)
            pool = subtle + gross
            # The subtle edits are the likelier to get past the checks.
            for edit in rng.choices(subtle * 3 + pool, k=n_edits) if n_edits else pool:
                if edit is REMOVED and isinstance(holder, list):
                    continue
                archive.write_edited(scratch, holder, key, edit)
                found = (fault_of(load, scratch, rows, inputs[load]) for load in loaders)
                if fault := next(filter(None, found), None):
                    shown = "nothing" if edit is REMOVED else " ".join(repr(edit).split())[:60]
                    yield f"{path.name}: {name} = {shown}: {fault}"


def fault_of(load, path, rows, inputs):
    try:
        model = load(path)
    except ValueError:
        return None
    try:
        if inputs_of(model) == inputs:  # Else it is a model of other features, perhaps a good one.
            for method in "predict", "predict_proba", "transform":
                if hasattr(model, method):
                    assert getattr(model, method)(rows).shape[0] == rows.shape[0]
    except Exception as error:
        return f"{load.__name__}: {error!r:.150}"


def new_files(folder):
    for name, make in specimens().items():
        model, rows = make()
        ecoc.save(model, folder / f"{name}.ecoc")
        yield folder / f"{name}.ecoc", rows


def old_files(_):
    return [(path, stored_rows(path)) for path in sorted(SAVED.glob("version-1/*.ecoc"))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("files", [new_files, old_files])
def test_an_edited_field_is_refused_or_harmless(files, tmp_path):
    assert list(faults(files(tmp_path), tmp_path / "edited", n_edits=1)) == []


def test_sparse_offsets_whose_differences_overflow_are_refused(tmp_path):
    archive = Archive(SAVED / "version-1" / "custom.ecoc")
    places = (place for place in fields(archive.content["model"]) if place[2] == "indptr")
    _, matrix, key = next(places)
    offsets = np.array([0, LARGEST, -2, *archive.array(matrix[key])[3:]])
    archive.write_edited(tmp_path / "edited", matrix, key, offsets)
    with pytest.raises(ValueError, match="parts of a sparse matrix"):
        ecoc.load(tmp_path / "edited")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        for files in new_files, old_files:
            for fault in faults(files(Path(folder)), Path(folder) / "edited"):
                print(fault, flush=True)
