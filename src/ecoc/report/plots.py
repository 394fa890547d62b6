"""The former name of `_plots`."""

from ecoc.report._plots import *  # noqa: F403
