import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    ShuffleSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from support.comparisons import assert_same_figures, blobs, small_compare

import ecoc
from ecoc.codes import Design
from ecoc.engine import Code

MEMORISING = {"learners": "svm:C=100:gamma=1", "codes": "ovo"}


def visits(name):
    """Five near rows for each of 60 patients, whose classes are random."""
    rng = np.random.default_rng(0)
    patients = rng.permutation(np.repeat(np.arange(60), 5))
    X = rng.normal(size=(60, 6))[patients] + rng.normal(scale=0.02, size=(300, 6))
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(**{name: [f"p{k}" for k in patients]})
    return frame.assign(label=rng.integers(3, size=60)[patients])


def peer_scores(X, y, **options):
    return cross_val_score(make_pipeline(StandardScaler(), SVC()), X, y, **options)


@pytest.mark.parametrize("cv", [ShuffleSplit(4, test_size=0.3, random_state=1), LeaveOneGroupOut()])
def test_a_splitter_or_its_splits_give_scikit_learns_figures(cv):
    X, y = blobs([30, 30, 30], 1)
    groups = np.arange(90) % 4 if isinstance(cv, LeaveOneGroupOut) else None
    result = small_compare((X, y), cv=cv, group=groups, baselines=True)
    scores = result.select(learner="SVC").folds["accuracy"]
    assert list(scores) == pytest.approx(peer_scores(X, y, cv=cv, groups=groups))
    assert_same_figures(result, small_compare((X, y), cv=cv.split(X, y, groups), baselines=True))
    # Nadeau and Bengio's correction goes by the sizes of the two parts.
    row, sizes = result.summary().iloc[0], result.folds[["n_test", "n_train"]].mean()
    widening = np.sqrt(1 + 4 * sizes["n_test"] / sizes["n_train"])
    assert row["accuracy_corrected"] == pytest.approx(row["accuracy_margin"] * widening)


def test_the_official_split_of_vowel():
    vowel = ecoc.load_dataset("vowel")
    result = small_compare(["vowel", "iris"], cv={"vowel": "official", "iris": 2}, baselines=True)
    (fold,) = result.select(dataset="vowel", learner="SVC").folds.itertuples()
    assert (fold.n_train, fold.n_test) == (528, 462)
    split = np.split(np.arange(990), [528])
    assert fold.accuracy == pytest.approx(peer_scores(vowel.X, vowel.y, cv=[split]).item())
    assert result.scores("accuracy_margin").loc["vowel"].isna().all()


def test_splits_count_the_users_rows_and_may_test_a_class_never_trained_on():
    X, y = blobs([10, 10, 10])
    labels = pd.Series(list("bac")).take(y).mask(np.arange(30) == 0)
    split = np.r_[0:8, 20:28], np.r_[8:12, 28:30]
    (fold,) = small_compare((X, labels), cv=[split], codes="hecoc").folds.itertuples()
    assert (fold.n_train, fold.n_test, fold.accuracy) == (15, 6, 4 / 6)
    assert fold.log_loss > 10


def test_a_splitter_without_a_seed_gets_the_runs():
    first, second = (small_compare(cv="KFold:n_splits=3:shuffle=true") for _ in range(2))
    assert_same_figures(first, second)


def test_copies_stay_together_unless_the_user_splits():
    rng = np.random.default_rng(0)
    data = np.tile(rng.normal(size=(90, 6)), (4, 1)), np.tile(rng.integers(3, size=90), 4)
    assert small_compare(data, **MEMORISING).scores().iloc[0, 0] < 0.5
    own = small_compare(data, cv=KFold(4), **MEMORISING)
    assert own.scores().iloc[0, 0] == 1
    assert "100.0% of the test rows have a copy" in own.settings["datasets"]["data"]["notes"][0]


def test_a_group_is_held_out_whole_however_it_is_given(tmp_path):
    frame = visits("patient_id")
    frame.to_csv(tmp_path / "data.csv", index=False)
    guessed = small_compare(tmp_path / "data.csv", **MEMORISING)
    assert guessed.scores().iloc[0, 0] < 0.5
    assert guessed.settings["datasets"]["data"]["features"] == 6
    X, named = frame.iloc[:, :6], frame.rename(columns={"patient_id": "who"})
    for data, options in [
        ((frame, "label"), {}),
        (pl.DataFrame(named.to_dict("list")), {"target": "label", "group": "who"}),
        ((X.to_numpy(), frame["label"]), {"group": {"data": frame["patient_id"]}}),
    ]:
        result = small_compare(data, **options, **MEMORISING)
        assert result.folds["accuracy"].equals(guessed.folds["accuracy"])


def test_inner_folds_keep_groups_whole_too():
    inner = []

    class Spy(Design):
        def design(self, task):
            patients = pd.factorize((task.X @ np.arange(6.0)).round(9))[0]
            inner.extend((patients[train], patients[test]) for train, test in task.folds(3))
            return Code.of_classes(2 * np.eye(3) - 1, task.y)

    frame = visits("who")
    X = frame.groupby("who")[list("abcdef")].transform("first")
    X["a"] += np.arange(300) * 1e-9  # No copies, but each row still shows its patient.
    small_compare((X, frame["label"]), group=frame["who"], codes=Spy, tune=True, cv=2)
    assert len(inner) > 6
    assert not any(np.isin(test, train).any() for train, test in inner)


def test_a_feature_that_may_be_a_group_gets_both_figures_if_they_differ():
    frame = visits("mouse")
    result = small_compare({"m": (frame, "label"), "iris": "iris"}, **MEMORISING, baselines=True)
    scores = result.scores()["ovo"]
    assert list(scores.index) == ["m (known mouse)", "m (new mouse)", "iris"]
    assert scores.iloc[0] > 0.9 > 0.5 > scores.iloc[1]
    assert result.ranking().n_datasets == 2

    X, y = blobs([40, 40, 40])
    fair = pd.DataFrame(X).assign(store_id=[f"s{k % 17}" for k in range(120)], label=y)
    assert list(small_compare((fair, "label")).scores().index) == ["data"]


def test_a_column_that_gives_the_label_away_is_refused_as_by_fit():
    X, y = blobs([20, 20, 20])
    frame = pd.DataFrame(X).assign(code=np.array(list("xyz"))[y])
    with pytest.raises(ValueError, match=r"'code'.*(drop|keep)="):
        small_compare((frame, y))
    assert small_compare((frame, y), drop=["code"]).settings["datasets"]["data"]["features"] == 3
    assert small_compare((frame, y), keep=["code"]).scores().iloc[0, 0] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": "official"}, "iris has no official split; .*'vowel'"),
        ({"cv": "offical"}, "Unknown cv 'offical'"),
        ({"cv": {"wine": 3}}, "no entry for 'iris'"),
        ({"group": {"irs": "class"}}, "group names 'irs'"),
        ({"datasets": blobs([9000, 9000]), "cv": "LeaveOneOut"}, "limit"),
        ({"cv": [([0, 60, 120], [150])]}, "cannot split the 150 rows"),
        ({"cv": [([0, 60, 120], [60])]}, "tests rows that it trains on"),
        ({"cv": [([0, 1], [60])]}, "fewer than two classes"),
        ({"cv": []}, "No row of iris can be held out"),
        ({"cv": GroupKFold(3)}, "group="),
        ({"cv": KFold(5), "group": np.arange(150) % 7}, "group on both sides"),
        ({"cv": KFold(5), "repeats": 2}, "cv fixes the splits"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        small_compare(**options)
