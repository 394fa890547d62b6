"""Moved to `ecoc.tabular.specs`."""

from ecoc.tabular.learners import make_learner as learner_from_spec
from ecoc.tabular.specs import code_from_spec, decoder_from_spec

__all__ = ["code_from_spec", "decoder_from_spec", "learner_from_spec"]
