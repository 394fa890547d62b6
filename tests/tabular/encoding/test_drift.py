import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

from ecoc.tabular import DriftWarning, TableEncoder, Tally


def source(n_rows, rng):
    """Columns of awkward shapes."""
    return pd.DataFrame(
        {
            "centred": rng.normal(size=n_rows),
            "weight": rng.normal(70, 12, size=n_rows),
            "income": rng.lognormal(sigma=2, size=n_rows),
            "claim": rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.15),
            "flag": rng.random(n_rows) < 0.4,
            "dose": rng.choice([0.1, 0.3, 0.7], n_rows),
            "seldom": np.where(rng.random(n_rows) < 0.15, rng.normal(size=n_rows), np.nan),
            "colour": rng.choice(["red", "green", "blue"], n_rows, p=[0.6, 0.3, 0.1]),
            "town": rng.zipf(1.3, n_rows).astype(str),
        }
    )


def drifted(encoder, *batches):
    tally = Tally()
    for batch in batches:
        encoder.transform(batch, tally)
    return tally.drift().query("drifted").change.to_dict()


@pytest.fixture(scope="module")
def encoder():
    return TableEncoder().fit(source(1000, np.random.default_rng(0)))


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("weight", lambda cells: cells * 1000, "above the range"),
        ("weight", lambda cells: cells / 2.2, "below the range"),
        ("weight", lambda cells: cells + 12, "higher"),
        ("weight", lambda cells: cells.where(cells.index % 2 == 0), "empty"),
        ("centred", lambda cells: cells / 100, "vary less"),
        ("centred", lambda cells: cells * 2.5, "outside the range"),
        ("centred", lambda cells: cells * 0, "vary less"),
        ("income", lambda cells: cells / 10, "lower"),
        ("claim", lambda cells: cells * 100, "above the range"),
        ("claim", lambda cells: cells / 10, "lower"),
        ("seldom", lambda cells: np.nan, "100% of its cells are empty"),
        ("flag", lambda cells: False, "lower"),
        ("colour", lambda cells: cells.replace({"red": "blue", "blue": "red"}), "other shares"),
        ("colour", lambda cells: None, "100% of its cells are empty"),
        ("town", lambda cells: "T" + cells, "100% of its cells are unknown"),
    ],
)
def test_drift_is_found_in_the_column_that_changed(encoder, name, change, words):
    frame = source(400, np.random.default_rng(1))
    found = drifted(encoder, frame.assign(**{name: change(frame[name])}))
    assert list(found) == [name]
    assert words in found[name]


def test_drift_is_a_warning_of_its_own_even_for_one_row_in_other_units(encoder):
    row = source(1, np.random.default_rng(1)).assign(weight=70_000, town="1")
    with pytest.warns(DriftWarning, match="Column 'weight' has drifted") as caught:
        encoder.transform(row)
    assert caught[0].filename == __file__


def test_evidence_adds_up_over_the_chunks_of_a_file(encoder):
    frame = source(300, np.random.default_rng(1))
    frame["weight"] += 15
    chunks = [frame[start : start + 10] for start in range(0, 300, 10)]
    assert not drifted(encoder, chunks[0])
    assert list(drifted(encoder, *chunks)) == ["weight"]


def test_a_small_part_of_a_long_file_in_other_units_is_found(encoder):
    frame = source(20_000, np.random.default_rng(1))
    assert list(drifted(encoder, frame, frame[:2000].assign(weight=0.07))) == ["weight"]


@pytest.mark.parametrize("n_known", [20, 200, 5000])
def test_fresh_rows_from_the_same_source_raise_no_alarm(n_known):
    rng = np.random.default_rng(n_known)
    for _ in range(5):
        encoder, fresh = TableEncoder().fit(source(n_known, rng)), source(6000, rng)
        fresh["dose"] = fresh.dose.astype(np.float32)
        for size in [1] * 20 + [2, 3, 5, 10, 30, 100, 300, 6000]:
            tally = Tally()
            encoder.transform(fresh.sample(size, random_state=rng), tally)
            assert not tally.notes("drift")


@pytest.mark.parametrize("n_values", [100, 500, 5000])
@pytest.mark.parametrize("n_copies", [1, 3])
def test_neither_known_nor_fresh_rows_of_many_values_raise_an_alarm(n_values, n_copies):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(2000), n_copies)
    known, fresh = ({"shop": rng.integers(n_values, size=2000)[groups]} for _ in range(2))
    for y in None, groups % 3:
        encoder = TableEncoder(categories="shop").fit(known, y, groups=groups)
        assert not drifted(encoder, known)
        assert not drifted(encoder, fresh)


def test_new_groups_from_the_same_source_raise_no_alarm():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(25), 20)
    known, fresh = (source(25, rng).iloc[groups] for _ in range(2))
    assert not drifted(TableEncoder().fit(known, groups=groups), fresh)


def test_the_distance_is_the_share_of_rows_that_moved():
    encoder, tally = TableEncoder().fit({"a": ["x", "y"] * 50, "b": [0, 1] * 50}), Tally()
    encoder.transform({"a": ["x"] * 60 + ["y"] * 40, "b": [1] * 100}, tally)
    assert tally.drift().distance.to_dict() == pytest.approx({"a": 0.1, "b": 0.5})


def test_dates_text_and_sparse_rows_are_watched_too():
    days = pd.date_range("2024", periods=100)
    frame = pd.DataFrame({"from": days, "to": days[::-1], "note": ["a b", "b c d"] * 50})
    encoder = TableEncoder(text="note").fit(frame)
    assert list(drifted(encoder, frame.assign(note=None))) == ["note"]
    assert "to" in drifted(encoder, frame.assign(to=None))
    X = sparse.random(200, 30, density=0.3, format="csr", random_state=0)
    assert drifted(TableEncoder().fit(X), 100 * X)
    assert not drifted(TableEncoder().fit(normalize(X)), normalize(X).astype(np.float32))
