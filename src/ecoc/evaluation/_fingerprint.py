"""Digests that tell whether a stored fit is of the same data and the same method."""

import ast
import hashlib
import pickle
import sys
from collections.abc import Callable
from io import IOBase
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ecoc import __version__
from ecoc._typing import Matrix
from ecoc.tabular.specs import Spec

#: What `runpy.run_path` calls the module that it runs.
_USERS_FILE = "<run_path>"
_DATA = (int, float, str, list, tuple, dict, np.ndarray, pd.DataFrame)


def fingerprint(value: object) -> str:
    """Digest plain data and objects of installed packages. Raise for anything else."""
    return _digest(value, with_users_file=False)


def table_fingerprint(X: Matrix, *others: object) -> str:
    """Digest a DataFrame or a CSR matrix, however it lies in memory, together with other data."""
    if sparse.issparse(X):
        return fingerprint((X.shape, X.data, X.indices, X.indptr, others))
    hashed = pd.util.hash_pandas_object
    cells = [(str(one.dtype), hashed(one, index=False).to_numpy()) for _, one in X.items()]
    return fingerprint((cells, others))


def method_fingerprint(value: object, spec: Spec | None = None) -> str | None:
    """Digest a code, learner or decoder. Return None if a change to it could go unseen.

    That is so of a user's functions and classes, unless they come from the file of a `spec`. The
    file counts by its text, the values that it defines and the releases that it imports.
    """
    try:
        if spec is None or spec.path is None:
            return fingerprint(value)
        releases = [_release(module) for module in sorted(_imports(spec.source))]
        defined = {k: v for k, v in spec.definitions.items() if not k.startswith("__")}
        return _digest((value, spec.source, releases, defined), with_users_file=True)
    except Exception:  # Pickling runs users' code, which may raise anything.
        return None


def _digest(value: object, *, with_users_file: bool) -> str:
    digest = hashlib.blake2b(digest_size=12)
    _NamingPickler(digest.update, with_users_file).dump(value)
    return digest.hexdigest()


class _NamingPickler(pickle.Pickler):
    """Writes a function, class or module as its name and its package's release."""

    def __init__(self, write: Callable[[bytes], None], with_users_file: bool) -> None:
        super().__init__(SimpleNamespace(write=write), protocol=4)
        self.with_users_file = with_users_file

    def persistent_id(self, value: Any) -> object:
        if isinstance(value, str):  # Or it would matter which equal strings are one object.
            return value.encode(errors="surrogatepass")
        if isinstance(value, ModuleType):
            return value.__name__, _release(value.__name__)
        if isinstance(value, IOBase):  # Left over from reading; what was read is elsewhere.
            return "file"
        if not isinstance(value, FunctionType | type):
            # A function under Numba's or functools' decorators counts as the function.
            return (
                (value.__wrapped__,) if callable(value) and hasattr(value, "__wrapped__") else None
            )
        is_users = self.with_users_file and value.__module__ == _USERS_FILE
        name = value.__qualname__, "" if is_users else _release(value.__module__)
        if not is_users and "<" not in value.__qualname__:
            return name
        if isinstance(value, type):
            data = {k: v for k, v in vars(value).items() if isinstance(v, _DATA) and k[:2] != "__"}
            return name, data
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return name, value.__defaults__, value.__kwdefaults__, enclosed


def _imports(source: bytes) -> set[str]:
    nodes = list(ast.walk(ast.parse(source)))
    plain = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return plain | {str(node.module) for node in nodes if isinstance(node, ast.ImportFrom)}


def _release(module: str) -> str:
    """Name the release that a module belongs to. Raise for one that is not installed."""
    package = module.partition(".")[0]
    if package == "ecoc":
        return f"{module} {__version__}"
    if package in sys.stdlib_module_names:
        return module
    path = Path(str(__import__(package).__file__))
    if {"site-packages", "dist-packages"}.isdisjoint(path.parts):
        raise LookupError(f"{module} is not part of an installed release.")
    return f"{module} {getattr(sys.modules[package], '__version__', path.stat().st_mtime_ns)}"
