"""The former name of `_training`."""

from ecoc.tabular._training import *  # noqa: F403
