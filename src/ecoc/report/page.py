"""The former name of `_page`."""

from ecoc.report._page import *  # noqa: F403
