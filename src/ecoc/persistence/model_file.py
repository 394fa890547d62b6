"""The model file: one ZIP archive of a JSON description and NumPy arrays."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ecoc import __version__
from ecoc._output import FilePath, atomic_write
from ecoc._typing import Array
from ecoc.persistence.codec import ARRAY_KINDS, Packer, unpack
from ecoc.persistence.consistency import check_consistent

#: Raise it with any change to what is saved, and teach `load` to upgrade the older description.
FORMAT_VERSION = 1
_FORMAT = "ecoc-model"
_DESCRIPTION = "model.json"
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
    packer = Packer()
    description = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "written_by": f"ecoc {__version__}",
        "model": packer.pack(model),
    }
    _check_fitted(model)
    # A bare ZipInfo has a fixed date, so that equal models give equal files.
    with atomic_write(path) as file, ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(_DESCRIPTION), json.dumps(description, allow_nan=False))
        for number, array in enumerate(packer.arrays):
            with archive.open(ZipInfo(_ARRAY.format(number)), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: FilePath) -> Any:
    """Read a model that `save` wrote, in this release or any earlier one.

    No code from the file is run, and its shapes and indices are checked.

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
    with open(path, "rb") as file:
        start = file.read(2)
        if start != b"PK":
            what = "is not an ecoc model file" if start else "is empty"
            raise ValueError(f"{path} {what}. Name a file written by `ecoc fit` or ecoc.save.")
        with _as_damage(path):
            archive = ZipFile(file)
            found = _DESCRIPTION in archive.namelist()
            description = json.loads(archive.read(_DESCRIPTION)) if found else {}
        _check_format(description, path)
        with _as_damage(path):
            model = unpack(description["model"], cache(partial(_array, archive)), check_consistent)
            _check_fitted(model)
    return model


def _check_fitted(model: Any) -> None:
    if not hasattr(model, "classes_"):  # A rule around a fitted classifier has only these.
        check_is_fitted(model)


def _check_format(description: Any, path: FilePath) -> None:
    if not isinstance(description, dict) or description.get("format") != _FORMAT:
        raise ValueError(f"{path} is a ZIP archive, but not an ecoc model file.")
    if (version := description.get("version")) not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{path} has format version {version}, from {description.get('written_by')}; "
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
