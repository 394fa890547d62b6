"""A fitted encoding of a table's cells as numbers: plain data, and how to apply it."""

from ecoc.tabular.encoding._categories import CategoryColumn
from ecoc.tabular.encoding._dates import DateColumn, Dates
from ecoc.tabular.encoding._drift import DriftProfile, DriftWarning
from ecoc.tabular.encoding._encoding import Encoding, Kind
from ecoc.tabular.encoding._frames import as_frame, as_rows
from ecoc.tabular.encoding._learning import extend_encoding, learn_encoding
from ecoc.tabular.encoding._numbers import NumberScaling
from ecoc.tabular.encoding._numeric_dates import UNIX_FORMS
from ecoc.tabular.encoding._sparse import SparseScaling
from ecoc.tabular.encoding._spelling import Spellings
from ecoc.tabular.encoding._tally import Tally
from ecoc.tabular.encoding._text import TextColumn, Vocabulary

__all__ = [
    "UNIX_FORMS",
    "CategoryColumn",
    "DateColumn",
    "Dates",
    "DriftProfile",
    "DriftWarning",
    "Encoding",
    "Kind",
    "NumberScaling",
    "SparseScaling",
    "Spellings",
    "Tally",
    "TextColumn",
    "Vocabulary",
    "as_frame",
    "as_rows",
    "extend_encoding",
    "learn_encoding",
]
