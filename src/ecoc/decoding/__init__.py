"""From column scores to one loss per row of a code book."""

from ecoc.decoding.base import Decoder
from ecoc.decoding.table import DECODERS, checked_code_book, decode, get_decoder

__all__ = ["DECODERS", "Decoder", "checked_code_book", "decode", "get_decoder"]
