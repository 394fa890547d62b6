"""From column scores to one loss per codeword."""

from ecoc.decoding._base import Decoder
from ecoc.decoding._libsvm import LibsvmVote
from ecoc.decoding._likelihood import Likelihood
from ecoc.decoding._shapes import is_tree
from ecoc.decoding._table import DECODERS, DecoderLike, checked_code_book, decode, get_decoder

__all__ = [
    "DECODERS",
    "Decoder",
    "DecoderLike",
    "LibsvmVote",
    "Likelihood",
    "checked_code_book",
    "decode",
    "get_decoder",
    "is_tree",
]
