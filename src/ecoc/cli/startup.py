"""What a short command can spare itself: imports are most of its time."""

import atexit
import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import Any


def spare_the_collector() -> None:
    """Searching the imported libraries' objects for cycles takes a quarter of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def postpone_import(name: str) -> None:
    """Let ``import name`` cost nothing until something is taken from the module.

    ``importlib.util.LazyLoader`` will not do: an import statement itself sets it off.
    """
    stand_in = ModuleType(name)

    def attribute(wanted: str) -> Any:
        # Libraries look through every loaded module for names such as __file__.
        if wanted.startswith("__") and wanted not in ("__path__", "__all__"):
            raise AttributeError(wanted)
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        return getattr(import_module(name), wanted)

    vars(stand_in)["__getattr__"] = attribute
    sys.modules.setdefault(name, stand_in)
