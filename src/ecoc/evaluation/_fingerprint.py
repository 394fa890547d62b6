"""Digests that tell whether a stored fit is of the same data and the same method."""

import ast
import hashlib
import inspect
import pickle
import sys
import sysconfig
from collections.abc import Callable
from functools import cache
from importlib import import_module
from io import IOBase
from operator import attrgetter
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from ecoc._typing import SparseMatrix, is_sparse
from ecoc.tabular import USERS_FILE, Spec

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
#: Their versions are part of every fit's key.
_IN_EVERY_KEY = {"ecoc", "numpy", "scipy", "pandas", "sklearn", "numba"}
_DATA = (int, float, str, list, tuple, dict, np.ndarray, pd.DataFrame)


def fingerprint(value: object) -> str:
    """Digest plain data and objects of installed packages. Raise for anything else."""
    return _digest(value, with_users_file=False)


@cache
def package_fingerprint() -> str:
    """Digest this package's source, in which a researcher may be editing a design."""
    files = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return fingerprint([file.read_bytes() for file in files])


def table_fingerprint(X: pd.DataFrame | SparseMatrix, *others: object) -> str:
    """Digest a DataFrame or a CSR matrix, however it lies in memory, together with other data."""
    if is_sparse(X):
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
    """Writes an installed function, class or module as its name and its package's release."""

    def __init__(self, write: Callable[[bytes], None], with_users_file: bool) -> None:
        super().__init__(SimpleNamespace(write=write), protocol=4)
        self.with_users_file = with_users_file

    def persistent_id(self, value: Any) -> object:
        if isinstance(value, str):  # Or it would matter which equal strings are one object.
            return value.encode(errors="surrogatepass")
        if isinstance(value, ModuleType):
            return value.__name__, _release(value.__name__)
        if isinstance(value, IOBase):  # Left over from reading; what was read is elsewhere.
            return b"file"
        is_decorated = callable(value) and hasattr(value, "__wrapped__")
        if not (isinstance(value, FunctionType | type) or is_decorated):
            return None
        module, name = value.__module__, value.__qualname__
        if self.with_users_file and module == USERS_FILE:
            return name, _values_in(inspect.unwrap(value))
        if attrgetter(name)(sys.modules[module]) is not value:
            raise LookupError(f"{name} is not the one that {module} defines.")
        return name, _release(module)


def _values_in(definition: FunctionType | type) -> object:
    """What a function or class took in when it was defined, perhaps from another file."""
    if isinstance(definition, type):
        members = vars(definition).items()
        return {name: one for name, one in members if isinstance(one, _DATA) and name[:2] != "__"}
    enclosed = [cell.cell_contents for cell in definition.__closure__ or ()]
    return definition.__defaults__, definition.__kwdefaults__, enclosed


def _imports(source: bytes) -> set[str]:
    nodes = list(ast.walk(ast.parse(source)))
    plain = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return plain | {str(node.module) for node in nodes if isinstance(node, ast.ImportFrom)}


def _release(module: str) -> str:
    """Name the release that a module belongs to. Raise for one that is not installed."""
    package = module.partition(".")[0]
    if package in _IN_EVERY_KEY or package in sys.builtin_module_names:
        return module
    path = Path(import_module(package).__file__ or "")
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    if package == "__main__" or not (is_installed or path.is_relative_to(_STANDARD_LIBRARY)):
        raise LookupError(f"{module} is not part of an installed release.")
    # A user's own package may be installed again under the same version.
    version = getattr(sys.modules[package], "__version__", "")
    return f"{module} {version} {path.stat().st_mtime_ns}" if is_installed else module
