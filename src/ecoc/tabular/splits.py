"""The former name of `_splits`."""

from ecoc.tabular._splits import *  # noqa: F403
