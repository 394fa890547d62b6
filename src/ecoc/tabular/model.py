"""The former name of `_model`."""

from ecoc.tabular._model import *  # noqa: F403
