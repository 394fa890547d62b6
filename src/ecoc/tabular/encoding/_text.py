"""Free text as tf-idf of words and of character n-grams."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array, SparseMatrix
from ecoc.tabular.encoding._frames import Cells, cell_text
from ecoc.tabular.encoding._sparse import inverse_document_frequencies, tf_idf

if TYPE_CHECKING:
    from sklearn.feature_extraction.text import CountVectorizer

#: scikit-learn's analysers, each with its shortest and longest n-gram.
_NGRAMS = {"word": (1, 2), "char_wb": (2, 4)}
#: Each analyser keeps the terms that the most rows have.
MAX_TERMS = 100_000
_LONGEST_NGRAM = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Vocabulary:
    analyzer: str
    ngram_range: tuple[int, int]
    terms: list[str]
    idf: Array

    def __post_init__(self) -> None:
        shortest, longest = self.ngram_range
        if self.analyzer not in _NGRAMS or not 1 <= shortest <= longest <= _LONGEST_NGRAM:
            raise ValueError("A vocabulary has terms of an unknown kind.")
        if not 0 < len(set(self.terms)) == len(self.terms):
            raise ValueError("A vocabulary is empty, or has a term twice.")
        if self.idf.shape != (len(self.terms),) or not np.isfinite(self.idf).all():
            raise ValueError("A vocabulary does not match its weights.")

    @classmethod
    def learn(cls, texts: list[str], analyzer: str) -> tuple[Self, SparseMatrix] | None:
        """Return the vocabulary and the texts' tf-idf, or None if they hold no term."""
        vectorizer = _vectorizer(analyzer, _NGRAMS[analyzer])
        if not any(map(vectorizer.build_analyzer(), texts)):
            return None
        units, uses = _units(texts, analyzer)
        counts = _summed(uses, vectorizer.fit_transform(units))
        n_rows_with = np.bincount(counts.indices, minlength=counts.shape[1])
        # A term of one row links it to no other.
        n_kept = min(np.count_nonzero(n_rows_with > 1) or MAX_TERMS, MAX_TERMS)
        kept = np.sort(np.argsort(-n_rows_with, kind="stable")[:n_kept])
        counts = counts[:, kept]
        vocabulary = cls(
            analyzer=analyzer,
            ngram_range=_NGRAMS[analyzer],
            terms=vectorizer.get_feature_names_out()[kept].tolist(),
            idf=inverse_document_frequencies(counts),
        )
        return vocabulary, tf_idf(counts, vocabulary.idf)

    @cached_property
    def _counter(self) -> "CountVectorizer":
        return _vectorizer(self.analyzer, self.ngram_range).set_params(vocabulary=self.terms)

    def encode(self, texts: list[str]) -> SparseMatrix:
        units, uses = _units(texts, self.analyzer)
        return tf_idf(_summed(uses, self._counter.transform(units)), self.idf)


@dataclass(frozen=True, eq=False, kw_only=True)
class TextColumn:
    name: str
    vocabularies: list[Vocabulary]
    #: What each vocabulary's rows, of unit length, are multiplied by.
    weight: float

    @classmethod
    def learn(cls, cells: Cells, name: str, length: float) -> tuple[Self, list[SparseMatrix]]:
        """Return the column, whose rows have this length, and a block for each vocabulary."""
        texts = read_texts(cells, name)
        learned = [pair for analyzer in _NGRAMS if (pair := Vocabulary.learn(texts, analyzer))]
        weight = length / max(len(learned), 1) ** 0.5
        column = cls(name=name, vocabularies=[pair[0] for pair in learned], weight=weight)
        return column, [pair[1] * weight for pair in learned]

    @property
    def n_outputs(self) -> int:
        return sum(len(vocabulary.terms) for vocabulary in self.vocabularies)

    def encode(self, cells: Cells) -> list[SparseMatrix]:
        texts = read_texts(cells, self.name)
        return [vocabulary.encode(texts) * self.weight for vocabulary in self.vocabularies]


def read_texts(cells: Cells, name: str) -> list[str]:
    (values,), (rows,) = cells.factorized([name])
    texts = [unicodedata.normalize("NFKC", cell_text(value)).lower() for value in values]
    return [texts[row] for row in rows.tolist()]


def _vectorizer(analyzer: str, ngram_range: tuple[int, int]) -> "CountVectorizer":
    from sklearn.feature_extraction.text import CountVectorizer

    words = {"token_pattern": r"\w+"} if analyzer == "word" else {}
    return CountVectorizer(
        analyzer=analyzer, ngram_range=ngram_range, lowercase=False, dtype=np.float64, **words
    )


def _units(texts: list[str], analyzer: str) -> tuple[list[str], SparseMatrix]:
    """Return the distinct strings to analyse, and how often each text holds each of them.

    Character n-grams end at white space, so each word need be analysed only once.
    """
    indices: dict[str, int] = {}
    parts = [text.split() if analyzer == "char_wb" else [text] for text in texts]
    found = [indices.setdefault(unit, len(indices)) for units in parts for unit in units]
    starts = np.cumsum([0, *map(len, parts)])
    uses = sparse.csr_matrix((np.ones(len(found)), found, starts), (len(texts), len(indices)))
    return list(indices), uses


def _summed(uses: SparseMatrix, counts: SparseMatrix) -> SparseMatrix:
    return (uses @ counts).sorted_indices()
