import io
import json
import pickle
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import RepeatedKFold
from sklearn.tree import DecisionTreeClassifier
from support.specimens import responses, specimens
from support.tables import points

import ecoc
from ecoc.decoding import DECODERS
from ecoc.persistence import _model_file
from ecoc.persistence._description import Packer, unpack

SPECIMENS = {name: cache(make) for name, make in specimens().items()}
X, y = points()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ecoc"


def reloaded(model, path):
    ecoc.save(model, path)
    return ecoc.load(path)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def _attributes(value, place="model"):
    """Return the paths of all public attributes, at every depth."""
    if isinstance(value, list | tuple):
        return {path for item in value for path in _attributes(item, place)}
    if not type(value).__module__.startswith("ecoc"):
        return {place}
    names = getattr(value, "__dataclass_fields__", None) or vars(value)
    public = (name for name in names if not name.startswith("_"))
    return {
        path for name in public for path in _attributes(getattr(value, name), f"{place}.{name}")
    }


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_loaded_model_answers_exactly_as_before(name, path):
    model, rows = SPECIMENS[name]()
    loaded = reloaded(model, path)
    assert type(loaded) is type(model)
    assert responses(loaded, rows) == responses(model, rows)
    assert _attributes(loaded) == _attributes(model), "Declare what is lost in its record."
    assert b"ecoc." not in members(path)["model.json"]


@pytest.mark.parametrize("decoder", DECODERS)
def test_every_decoder_survives(decoder, path):
    model = SPECIMENS["code-ovo"]()[0].with_decoder(decoder, X, y)
    assert responses(reloaded(model, path), X) == responses(model, X)


def test_a_loaded_model_keeps_its_options_and_its_design(path):
    search = SPECIMENS["search"]()[0]
    loaded = reloaded(search, path)
    assert repr(loaded) == repr(search)
    np.testing.assert_equal(
        loaded.cv_results_["mean_test_score"], search.cv_results_["mean_test_score"]
    )
    assert responses(clone(loaded).fit(X, y), X) == responses(search, X)


def test_a_loaded_model_can_grow(path):
    old = ecoc.ECOCClassifier().fit(X[y < 3], y[y < 3])
    loaded = reloaded(old, path)
    assert responses(loaded.add_classes(X, y), X) == responses(old.add_classes(X, y), X)


def test_a_rule_around_a_fitted_classifier_needs_no_fit_to_be_saved(path):
    rule = ecoc.DecisionRule(SPECIMENS["custom"]()[0], cost=np.triu(np.ones((4, 4)), 1))
    assert responses(reloaded(rule, path), X) == responses(rule, X)


@pytest.mark.parametrize("options", [{"cost": np.triu(np.ones((4, 4)), 1)}, {"reject": 0.1}])
def test_a_rule_that_fitted_a_table_model_is_saved(options, path):
    table, labels = {"a": X[:, 0], "b": X[:, 1]}, np.argsort(np.argsort(X[:, 0])) * 4 // len(X)
    rule = ecoc.DecisionRule(ecoc.TableModel(tune=False), **options)
    rule.fit(pd.DataFrame(table), labels)
    swapped = dict(reversed(table.items()))
    expected = rule.predict(pd.DataFrame(table))
    np.testing.assert_array_equal(reloaded(rule, path).predict(swapped), expected)


def test_a_rerun_gives_the_same_bytes(tmp_path):
    for name in "ab":
        ecoc.save(specimens()["table"]()[0], tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers() | st.just("type"), inner)
    ),
    max_leaves=8,
)


@given(PLAIN)
def test_plain_values_come_back_from_strict_json(value):
    text = json.dumps(Packer().pack(value), allow_nan=False)
    assert repr(unpack(json.loads(text), None)) == repr(value)


@given(st.lists(arrays(st.sampled_from(["i1", "f4", "U2"]), array_shapes(min_dims=0, min_side=0))))
def test_arrays_come_back_from_shared_members(given_arrays):
    originals, packer = [*given_arrays, *(array.T for array in given_arrays)], Packer()
    description = packer.pack(originals)
    for found, original in zip(
        unpack(description, packer.arrays.__getitem__), originals, strict=True
    ):
        np.testing.assert_array_equal(found, original, strict=True)


def test_functions_that_only_fitting_needs_are_left_out(path):
    def mine(X, y):
        return 2 * np.eye(4) - 1

    splitter = RepeatedKFold(n_splits=2, n_repeats=1, random_state=0)
    model = ecoc.ECOCClassifier(
        code=mine, calibration_cv=splitter, random_state=np.random.RandomState(1)
    )
    loaded = reloaded(model.fit(X, y), path)
    assert responses(loaded, X) == responses(model, X)
    with pytest.raises(ValueError, match="mine is code, so it was not saved"):
        loaded.fit(X, y)


class MySVM(ecoc.SVM):
    pass


@pytest.mark.parametrize(
    "model",
    [
        ecoc.ECOCClassifier(DecisionTreeClassifier()),
        ecoc.ECOCClassifier(MySVM()),
        ecoc.ECOCClassifier(decoder=lambda book, scores: -scores @ book.T),
        DecisionTreeClassifier(),
    ],
)
def test_foreign_parts_are_refused_and_the_old_file_stays(model, path):
    path.write_text("old")
    with pytest.raises(ValueError, match="skops or joblib"):
        ecoc.save(model.fit(X, y), path)
    assert path.read_text() == "old"


def test_saving_needs_a_fitted_model_first(path):
    with pytest.raises(NotFittedError):
        ecoc.save(ecoc.ECOCClassifier(), path)
    with pytest.raises(TypeError, match="model and then a path"):
        ecoc.save(path, ecoc.SVM())


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    def full(*_, **__):
        raise OSError("No space left on device")

    path.write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array", full)
    with pytest.raises(OSError, match="No space"):
        ecoc.save(SPECIMENS["svm"]()[0], path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_foreign_files_are_named_as_such(path):
    for content, message in [(b"", "is empty"), (pickle.dumps([1]), "not an ecoc model file")]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            ecoc.load(path)
    rewrite(path, {"sheet.xml": "<a/>"})
    with pytest.raises(ValueError, match="not an ecoc model file"):
        ecoc.load(path)


def test_a_description_past_the_limit_is_neither_read_nor_written(path, monkeypatch):
    model, _ = SPECIMENS["svm"]()
    ecoc.save(model, path)
    monkeypatch.setattr(_model_file, "_MOST_DESCRIPTION_BYTES", 100)
    with pytest.raises(ValueError, match="larger than any"):
        ecoc.load(path)
    with pytest.raises(ValueError, match="more than a model file"):
        ecoc.save(model, path)


def test_a_newer_file_asks_for_an_upgrade(path):
    ecoc.save(SPECIMENS["svm"]()[0], path)
    contents = members(path)
    newer = json.loads(contents["model.json"]) | {"version": 99}
    rewrite(path, contents | {"model.json": json.dumps(newer)})
    with pytest.raises(ValueError, match=r"version 99.*Upgrade ecoc"):
        ecoc.load(path)


def test_a_cut_or_flipped_byte_is_refused_or_harmless(path):
    model, rows = SPECIMENS["svm"]()
    ecoc.save(model, path)
    whole, refused = path.read_bytes(), 0
    places = range(2, len(whole), 41)
    for place in places:
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="damaged or cut short"):
            ecoc.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            loaded = ecoc.load(path)
        except ValueError:
            refused += 1
        else:  # The byte was one of the archive's dates or spare fields.
            assert responses(loaded, rows) == responses(model, rows)
    assert refused > len(places) / 2


def test_only_listed_types_and_plain_arrays_are_loaded(path):
    ecoc.save(SPECIMENS["svm"]()[0], path)
    contents = members(path)
    description = contents["model.json"].replace(b'"type":"svm"', b'"type":"pathlib:Path"')
    for change in {"model.json": description}, {"arrays/0.npy": npy(np.array([{}], dtype=object))}:
        rewrite(path, contents | change)
        with pytest.raises(ValueError, match=r"does not know|allow_pickle"):
            ecoc.load(path)


def test_labels_keep_their_type(path):
    for labels in [0.0, 1.0, 2.0, 3.0], ["007", "7", "NA", "é\n"], pd.array(list("abcd"), "string"):
        model = ecoc.ECOCClassifier(code="ova").fit(X, pd.Series(labels)[y])
        loaded = reloaded(model, path)
        assert loaded.classes_.dtype == model.classes_.dtype
        assert loaded.predict(X).tolist() == model.predict(X).tolist()
