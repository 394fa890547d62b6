"""The records of the model file, each with its checks and its upgrades from older versions.

These modules import no other part of the package, so that loading imports only what a file needs.
"""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
