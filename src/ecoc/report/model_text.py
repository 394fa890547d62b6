"""The former name of `_model_text`."""

from ecoc.report._model_text import *  # noqa: F403
