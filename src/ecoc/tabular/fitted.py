"""The former name of `_fitted`."""

from ecoc.tabular._fitted import *  # noqa: F403
