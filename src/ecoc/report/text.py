"""The former name of `_text`."""

from ecoc.report._text import *  # noqa: F403
