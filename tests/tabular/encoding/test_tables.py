import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import ecoc
from ecoc.tabular import DriftWarning, TableEncoder, Tally
from ecoc.tabular.encoding import Kind, extend_encoding


def test_pandas_types_are_understood():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], "Int64"),
            "flag": [True, False, True],
            "boxed": np.array([1.0, 2.0, 3.0], dtype=object),
            "size": pd.Categorical(["s", None, "l"]),
        }
    )
    encoder = TableEncoder().fit(frame)
    assert encoder.encoding_.measured == ["count", "flag", "boxed"]
    assert encoder.encoding_.categories[0].categories == ["", "l", "s"]


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [5.0, 3.0]})
    encoder = TableEncoder().fit(frame)
    assert encoder.transform(frame[["b", "a"]].assign(c=0)).tolist() == [[-1, 1], [1, -1]]
    with pytest.raises(ValueError, match=r"lacks.*'b'"):
        encoder.transform(frame[["a"]])
    with pytest.raises(ValueError, match="'b' must hold numbers"):
        encoder.transform(frame.assign(b=["5", "heavy"]))
    with pytest.raises(ValueError, match="Two columns are named 'a'"):
        encoder.transform(frame[["a", "a", "b"]])
    with pytest.raises(ValueError, match=r"needs \(n_rows, 2\)"):
        encoder.transform(np.zeros((2, 3)))


WORDS = ["late", "Parcel", "broken", "refund", "thanks", "où", "2", "naïve!"]


def orders(n_rows=400, seed=0):
    """A column of every kind."""
    rng = np.random.default_rng(seed)
    placed = pd.Timestamp("2021") + pd.to_timedelta(rng.integers(20_000, size=n_rows), "h")
    return pd.DataFrame(
        {
            "price": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "colour": rng.choice(["red", "blue", None], n_rows),
            "placed": placed,
            "sent": (placed + pd.to_timedelta(rng.integers(9, size=n_rows), "D")).astype(str),
            "zip": rng.integers(1000, 1080, size=n_rows),
            "remark": [" ".join(rng.choice(WORDS, rng.integers(5))) for _ in range(n_rows)],
            "gift": rng.random(n_rows) < 0.5,
        }
    )


@pytest.fixture(scope="module")
def encoder():
    frame = orders()
    return TableEncoder(text=["remark"], categories=["zip"]).fit(frame, frame.zip % 3)


@pytest.mark.parametrize("n_rows", [1, 3, 20])
@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype({"colour": "category", "zip": float, "price": object}),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).lazy(),
        pa.Table.from_pandas,
        lambda frame: {name: list(cells) for name, cells in frame.items()},
        lambda frame: frame.to_dict("records"),
    ],
)
def test_every_form_of_table_is_matched_by_name(encoder, form, n_rows):
    frame = orders(20, seed=1)
    expected = encoder.transform(frame)[:n_rows]
    assert abs(encoder.transform(form(frame.iloc[:n_rows, ::-1])) - expected).max() < 1e-12


@pytest.mark.parametrize("form", [pl.from_pandas, lambda frame: frame.to_dict("records")])
def test_every_form_of_table_can_be_fitted(encoder, form):
    frame = orders()
    other = TableEncoder(**encoder.get_params()).fit(form(frame), frame.zip % 3)
    assert abs(other.transform(frame) - encoder.transform(frame)).max() < 1e-12


def test_one_row_may_be_a_dict_or_a_series_and_there_may_be_none(encoder):
    frame = orders(1)
    for row in frame.iloc[0], frame.iloc[0].to_dict():
        assert (encoder.transform(row) != encoder.transform(frame)).nnz == 0
    assert [part.shape for part in encoder.encoding_.batches(frame[:0])] == [
        (0, encoder.n_outputs_)
    ]
    assert np.isfinite(encoder.transform(dict.fromkeys(frame), Tally()).data).all()


def test_batches_make_up_the_whole(encoder):
    frame = orders(30, seed=1)
    parts = list(encoder.encoding_.batches(frame, min_width=2**19))
    assert len(parts) > 1
    assert (sparse.vstack(parts) != encoder.transform(frame)).nnz == 0


def test_a_column_moves_only_the_outputs_that_name_it_as_a_source(encoder):
    frame, other, encoding = orders(), orders(seed=1), encoder.encoding_
    np.testing.assert_allclose(encoding.sources.sum(axis=1), 1)
    for j, name in enumerate(encoder.features_):
        changed = encoder.transform(frame.assign(**{name: other[name]}), Tally())
        moved = (changed != encoder.transform(frame)).toarray().any(axis=0)
        assert moved.tolist() == (encoding.sources[:, j].toarray().ravel() > 0).tolist()
    assert set(encoding.kinds) == set(Kind)
    assert set(encoder.transform(frame)[:, encoding.kinds == Kind.INDICATOR].data) == {1}


def test_free_text_is_scikit_learns_tf_idf():
    known, new = orders(40)[["remark"]], pd.DataFrame({"remark": ["LATE late parcels, où?", ""]})
    encoder = TableEncoder(text="remark").fit(known)
    settings = (
        {"token_pattern": r"\w+", "ngram_range": (1, 2)},
        {"analyzer": "char_wb", "ngram_range": (2, 4)},
    )
    blocks = [
        TfidfVectorizer(sublinear_tf=True, min_df=2, **options)
        .fit(known.remark)
        .transform(new.remark)
        for options in settings
    ]
    assert abs(encoder.transform(new) - sparse.hstack(blocks) / 2**0.5).max() < 1e-12
    assert (encoder.transform(list(new.remark)) != encoder.transform(new)).nnz == 0


def test_neither_text_nor_numbers_drown_the_other():
    rng = np.random.default_rng(0)
    topics, frame = rng.integers(3, size=600), pd.DataFrame(rng.normal(size=(600, 6)))
    frame["remark"] = [" ".join([WORDS[k], *rng.choice(WORDS[3:], 3)]) for k in topics]
    y, encoder = 2 * topics + (frame[0] > 0), TableEncoder(text="remark")
    model = SVC(C=4).fit(encoder.fit_transform(frame[:400]), y[:400])
    assert model.score(encoder.transform(frame[400:]), y[400:]) > 0.85


def test_an_extended_encoding_keeps_the_old_outputs_in_place(encoder):
    old, new = orders(), orders(seed=1).assign(colour="green", zip=1001)
    extended = extend_encoding(encoder.encoding_, new)
    assert extended.n_outputs == encoder.n_outputs_ + 1
    assert (extended.transform(old, Tally())[:, :-1] != encoder.transform(old)).nnz == 0
    both = extended.transform(pd.concat([old, new]), tally := Tally())
    assert not tally.notes("drift", "unseen", "outside")
    assert both[:, -1].toarray().ravel().tolist() == [0] * 400 + [1] * 400


def test_a_saved_encoder_gives_the_same_rows(encoder, tmp_path):
    frame = orders(seed=1)
    model = ecoc.ECOCClassifier(code="ova").fit(encoder.transform(frame), frame.gift)
    ecoc.save(make_pipeline(encoder, model), tmp_path / "model.ecoc")
    loaded = ecoc.load(tmp_path / "model.ecoc")[0]
    assert (loaded.transform(frame) != encoder.transform(frame)).nnz == 0
    with pytest.warns(DriftWarning, match="'price'"):
        loaded.transform(frame.assign(price=frame.price * 100))


def test_encoding_needs_no_scikit_learn():
    script = """if True:
        import sys
        from ecoc.tabular.encoding import learn_encoding
        table = {"a": [1, 2], "b": ["x", "y"], "c": ["2024-01-01", "2024-03-01"]}
        learn_encoding(table)[0].transform(table)
        assert "sklearn" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": ["note"]}, "no column 'note'"),
        ({"text": ["zip"], "categories": ["zip"]}, "both free text and categories"),
        ({"dtype": int}, "float32 or float64"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        TableEncoder(**options).fit(orders(5))
