"""Moved."""

from ecoc.tabular._specs import Spec, code_from_spec, decoder_from_spec

__all__ = ["Spec", "code_from_spec", "decoder_from_spec"]
