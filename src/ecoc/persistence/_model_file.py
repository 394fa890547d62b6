"""The model file: one ZIP archive of a JSON description and NumPy arrays."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from ecoc import __version__
from ecoc._output import FilePath, atomic_write
from ecoc._typing import Array
from ecoc.persistence import _records  # noqa: F401  Importing it declares the records.
from ecoc.persistence._description import ARRAY_KINDS, Node, Packer, unpack
from ecoc.persistence._objects import build, build_predictor, describe
from ecoc.persistence._schema import is_fitted
from ecoc.persistence._upgrade import FORMAT_VERSION, upgraded

_FORMAT = "ecoc-model"
_DESCRIPTION = "model.json"
#: The description is deflated, so a small file could otherwise unpack to any size.
_MOST_DESCRIPTION_BYTES = 2**28
_ARRAY = "arrays/{:d}.npy"


def save(model: Any, path: FilePath) -> None:
    """Write a fitted model to one file, which holds no pickle and no code.

    If writing fails, a file already at `path` stays as it was.

    Parameters
    ----------
    model : TableModel, or any ecoc estimator on built-in learners
    path : str or path-like
    """
    if not hasattr(model, "fit"):
        raise TypeError(f"save takes a fitted model and then a path; got {type(model).__name__}.")
    description, packer = describe(model), Packer()
    if not _is_usable(description, model):
        from sklearn.exceptions import NotFittedError

        raise NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
    header = {"format": _FORMAT, "version": FORMAT_VERSION, "written_by": f"ecoc {__version__}"}
    packed, arrays = packer.pack(description), packer.arrays
    try:
        _model_of(unpack(packed, arrays.__getitem__))
    except Exception as error:
        raise ValueError(
            f"This model cannot be saved, as it would not load again: {str(error).rstrip('.')}. "
            "If it holds code of your own, save it with skops or joblib instead."
        ) from error
    text = json.dumps(header | {"model": packed}, allow_nan=False, separators=(",", ":"))
    if len(text) > _MOST_DESCRIPTION_BYTES:
        raise ValueError(
            "This model's names, labels and options take over 256 MB, more than a model file "
            "holds. Save it with joblib instead."
        )
    # A bare ZipInfo has a fixed date, so that equal models give equal files.
    with atomic_write(path) as file, ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(_DESCRIPTION), text, ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(ZipInfo(_ARRAY.format(number)), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def check_savable(estimator: object) -> None:
    """Raise the ValueError that `save` would for an estimator's options, before any fitting."""
    describe(estimator)


def load(path: FilePath) -> Any:
    """Read a model that `save` wrote, in this release or any earlier one.

    No code from the file is run, and every field's type, shape and indices are checked.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    TableModel or estimator

    Raises
    ------
    ValueError
        If the file is damaged, is no model file, or needs a later release.
    """
    description = _read_description(path)
    with _as_damage(path):
        return _model_of(description)


def load_predictor(path: FilePath) -> Any:
    """Read just the part of a table model that answers rows, which needs no scikit-learn.

    Any other model is loaded whole.
    """
    description = _read_description(path)
    with _as_damage(path):
        if getattr(description, "type", None) == "table-model" and is_fitted(description):
            return build_predictor(description)
        return _model_of(description)


def _read_description(path: FilePath) -> Any:
    """Return a file's description, in the present version and not yet checked."""
    with open(path, "rb") as file:
        start = file.read(2)
        if start != b"PK":
            what = "is not an ecoc model file" if start else "is empty"
            raise ValueError(f"{path} {what}. Name a file written by `ecoc fit` or ecoc.save.")
        with _as_damage(path):
            archive = ZipFile(file)
            content = _content(archive) if _DESCRIPTION in archive.namelist() else {}
        _check_format(content, path)
        with _as_damage(path):
            description = unpack(content["model"], cache(partial(_array, archive)))
            return upgraded(description, content["version"])


def _content(archive: ZipFile) -> Any:
    if archive.getinfo(_DESCRIPTION).file_size > _MOST_DESCRIPTION_BYTES:
        raise ValueError("its description is larger than any that ecoc writes")
    return json.loads(archive.read(_DESCRIPTION))


def _model_of(description: Any) -> Any:
    model = build(description)
    if not _is_usable(description, model):
        raise ValueError("it holds no fitted model")
    return model


def _is_usable(description: Any, model: object) -> bool:
    # A rule around a fitted classifier has no fitted field of its own, but it has classes.
    is_estimator = isinstance(description, Node) and hasattr(model, "fit")
    return is_estimator and (is_fitted(description) or hasattr(model, "classes_"))


def _check_format(content: Any, path: FilePath) -> None:
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f"{path} is a ZIP archive, but not an ecoc model file.")
    if (version := content.get("version")) not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{path} has format version {version}, from {content.get('written_by')}; "
            f"ecoc {__version__} reads up to version {FORMAT_VERSION}. Upgrade ecoc."
        )


def _array(archive: ZipFile, number: int) -> Array:
    with archive.open(_ARRAY.format(number)) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # Reaching the end is also what verifies the checksum.
        if member.read(1) or array.dtype.kind not in ARRAY_KINDS:
            raise ValueError(f"Array {number} is not as its header describes it.")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


@contextmanager
def _as_damage(path: FilePath) -> Iterator[None]:
    """Whatever goes wrong in rebuilding a model from a readable file, the file is at fault."""
    try:
        yield
    except Exception as error:
        raise ValueError(
            f"The model file {path} is damaged or cut short ({str(error).rstrip('.')}). "
            "Copy it again, or fit the model again."
        ) from error
