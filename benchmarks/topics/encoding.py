"""Encoding large tables, and answering one row of a wide one."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler, TargetEncoder

import ecoc
from benchmarks.data import extra_file
from benchmarks.harness import Case
from ecoc.tabular import TableEncoder

N_ANSWERS = 1000


def labelled(name):
    """Read NAME.csv.gz, whose last column is the class, from the folder in ECOC_EXTRA_DATA."""
    frame = pd.read_csv(extra_file(name))
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def numbers():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(2_000_000, 20))), None


def encoding(make):
    def contend(table, clock):
        encoder = make()
        with clock("fit"):
            encoder.fit_transform(*table)
        with clock("transform"):
            encoder.transform(table[0])

    return contend


def column_transformer():
    scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return make_column_transformer(
        (scaled, make_column_selector(dtype_include="number")),
        (TargetEncoder(), make_column_selector(dtype_exclude="number")),
    )


def vectorizers():
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True)
    return make_column_transformer((make_union(words, letters), "text"))


def single_rows(table, clock):
    model = ecoc.TableModel().fit(*table)
    rows = [table[0].iloc[[row]] for row in range(N_ANSWERS)]
    model.answers(rows[0])
    with clock(f"{N_ANSWERS:,} answers"):
        for row in rows:
            model.answers(row)


def against(make):
    return {"scikit-learn": encoding(make)}


CASES = [
    Case("2,000,000 x 20 numbers", numbers, encoding(TableEncoder), against(column_transformer)),
    Case(
        "flights", lambda: labelled("flights"), encoding(TableEncoder), against(column_transformer)
    ),
    Case(
        "banking",
        lambda: labelled("banking"),
        encoding(lambda: TableEncoder(text=["text"])),
        against(vectorizers),
    ),
    Case("ames, a row at a time", lambda: labelled("ames"), single_rows),
]
