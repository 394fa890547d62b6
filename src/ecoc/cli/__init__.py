"""The ``ecoc`` command: arguments in, one call down, text out.

Command modules import NumPy and the rest of the package inside their functions, so that
``ecoc --help`` answers at once.
"""

from ecoc.cli._app import main

__all__ = ["main"]
