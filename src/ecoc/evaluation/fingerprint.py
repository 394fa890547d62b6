"""A digest of an option that changes whenever the option does, a user's own code included."""

import functools
import hashlib
import pickle
import secrets
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

import pandas as pd

from ecoc._typing import Array, Matrix

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_CACHED_FUNCTION: Any = type(functools.cache(len))
_CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"}


def fingerprint(value: Any) -> str:
    """Digest a value. One that cannot be read through gets a new digest every time."""
    digest = hashlib.blake2b(digest_size=12)
    try:
        _ContentPickler(SimpleNamespace(write=digest.update)).dump(value)
    except Exception:
        return secrets.token_hex(12)
    return digest.hexdigest()


def table_fingerprint(X: Matrix, y: Array) -> str:
    """Digest a DataFrame or a CSR matrix with its labels, however they lie in memory."""
    if isinstance(X, pd.DataFrame):
        cells = [_cell_hashes(column) for _, column in X.items()]
    else:
        cells = [X.shape, X.data, X.indices, X.indptr]
    return fingerprint((cells, _cell_hashes(pd.Series(y))))


def _cell_hashes(column: pd.Series) -> tuple[str, bytes]:
    return str(column.dtype), pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes()


class _ContentPickler(pickle.Pickler):
    """Writes what functions and classes hold, where pickle would write only their names."""

    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=4)
        self.seen: dict[Any, int] = {}

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, str):  # Or it would matter which equal strings are one object.
            return value.encode(errors="surrogatepass")
        if isinstance(value, set | frozenset):  # Their order differs from process to process.
            return sorted(map(fingerprint, value))
        if isinstance(value, MappingProxyType):
            return dict(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, staticmethod | classmethod | _CACHED_FUNCTION):
            return (value.__wrapped__,)
        if isinstance(value, functools.cached_property):
            return (value.func,)
        if isinstance(value, ModuleType):
            return _release(value.__name__) or Path(str(value.__file__)).read_bytes()
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        return None

    def _definition(self, value: Any) -> Any:
        release = _release(value.__module__)
        if release and "<" not in value.__qualname__:
            return release, value.__qualname__
        if value in self.seen:
            return self.seen[value]
        self.seen[value] = len(self.seen)
        if isinstance(value, type):
            members = {k: v for k, v in vars(value).items() if k not in _CLASS_BOOKKEEPING}
            return value.__bases__, members
        used = {k: value.__globals__[k] for k in _names(value.__code__) if k in value.__globals__}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used


def _release(module_name: str | None) -> str | None:
    """Name an installed module with its package's version; return None for a user's own."""
    package = str(module_name).partition(".")[0]
    module = sys.modules.get(package)
    path = getattr(module, "__file__", None) or ""
    installed = "site-packages" in path or "dist-packages" in path or package == "ecoc"
    if installed or package in sys.builtin_module_names or path.startswith(_STANDARD_LIBRARY):
        return f"{module_name} {getattr(module, '__version__', '')}"
    return None


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
