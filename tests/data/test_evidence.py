"""Groups, giveaways and kinds of text: the same for a file and for a data frame."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from support.files import written

from ecoc import read_table
from ecoc.data import as_table, conform, read_like

N = 300
TREES = np.array(["ash", "elm", "oak"])
SUBJECT = np.arange(N) // 5
START = pd.Timestamp("2023-01-01")


def noise(classes=None, **columns):
    random = np.random.default_rng(0)
    classes = random.integers(3, size=N) if classes is None else classes
    measures = {name: random.normal(size=len(classes)).round(3) for name in "ab"}
    return pd.DataFrame({**columns, **measures, "label": TREES[classes]})


def visits(**columns):
    return noise(np.random.default_rng(1).integers(3, size=N)[SUBJECT], **columns)


def by_class(**columns):
    return noise(np.arange(N) * 3 // N, **columns)


def rising(scale):
    return np.cumsum(np.random.default_rng(2).integers(1, scale, N))


@pytest.fixture(params=["file", "frame"])
def read(request, tmp_path):
    if request.param == "file":
        return lambda frame, **options: read_table(written(tmp_path, frame), **options)
    return lambda frame, **options: as_table(frame, "label", **options)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_id", [f"P{i}" for i in SUBJECT]),
        ("MachineID", 7 * SUBJECT),
        ("id", SUBJECT),
        ("SUBJID", SUBJECT),
        ("PatientNumber", SUBJECT),
        ("plot_id", SUBJECT / 10),
        ("subject no", SUBJECT),
        ("user_id", 2**60 + SUBJECT),
    ],
)
def test_a_column_with_both_signs_is_the_group(read, name, values):
    table = read(visits(**{name: values}).sample(frac=1, random_state=0))
    assert (table.layout.group, list(table.X)) == (name, ["a", "b"])
    np.testing.assert_array_equal(table.groups, pd.factorize(table.identifiers[name])[0])
    assert table.groups.max() + 1 == 60


def test_of_nested_groups_the_largest_is_held_out(read):
    table = read(visits(visit_id=SUBJECT * 2 + np.arange(N) % 2, patient_id=SUBJECT))
    assert (table.layout.group, list(table.X)) == ("patient_id", ["a", "b"])


def test_dropping_a_column_does_not_hide_its_groups(read):
    assert read(visits(patient_id=SUBJECT), drop="patient_id").groups.max() == 59
    assert "too high without" in read(visits(mouse=SUBJECT), drop="mouse").notes[-1]


def test_neither_a_group_nor_free_text_is_taken_for_the_target(tmp_path):
    frame = visits(patient_id=[f"P{i}" for i in SUBJECT]).rename(columns={"label": "tree"})
    assert read_table(written(tmp_path, frame)).y.name == "tree"
    frame["says"] = [f"where is my card number {i}" for i in range(N)]
    assert read_table(written(tmp_path, frame[["tree", "says"]])).y.name == "tree"


def test_what_describes_a_group_stays_a_number(read):
    income = np.random.default_rng(3).integers(10**5, size=N)[SUBJECT]
    layout = read(visits(patient_id=SUBJECT, income=income)).layout
    assert (layout.numeric, layout.possible_groups) == (["income", "a", "b"], [])


@pytest.mark.parametrize(
    "frame",
    [
        noise(store_id=SUBJECT % 20),
        by_class(
            subject=np.sort(np.random.default_rng(3).integers(20, size=(3, 100))).ravel()
            + np.arange(N) // 100 * 20
        ),
        by_class(subject=SUBJECT).sample(frac=1, random_state=0),
        visits(mouse=[f"m{i}" for i in SUBJECT]),
        visits(zip=np.random.default_rng(3).integers(10**4, 10**5, N)[SUBJECT]),
    ],
)
def test_a_column_with_one_sign_is_a_category_to_be_tested(read, frame):
    table, name = read(frame), frame.columns[0]
    assert table.groups is None
    assert table.layout.possible_groups == table.layout.text == [name]


def test_small_groups_are_found_in_a_long_shuffled_table():
    random = np.random.default_rng(0)
    person = random.permutation(np.arange(120_000) // 3)
    frame = noise(random.integers(3, size=40_000)[person], person=person * 13)
    assert as_table(frame, "label").layout.possible_groups == ["person"]


def test_copies_are_no_sign_of_a_group(read):
    frame = noise(count=np.random.default_rng(3).integers(10**4, size=N))
    layout = read(pd.concat([frame] * 4)).layout
    assert (layout.numeric, layout.possible_groups) == (["count", "a", "b"], [])


def test_named_roles(read):
    frame = noise(
        site=[None, None, *SUBJECT[2:] % 4], w=np.arange(N) % 3, zip=SUBJECT % 7, say="hi"
    )
    table = read(frame, group="site", weight="w", categories="zip", text=["say"])
    layout = table.layout
    assert (layout.numeric, layout.categories, layout.free_text) == (["a", "b"], ["zip"], ["say"])
    assert table.groups.max() + 1 == 4 + 2
    np.testing.assert_array_equal(table.weights, frame.w)
    with pytest.raises(ValueError, match="'zip' is named as both"):
        read(frame, group="zip", categories="zip")


@pytest.mark.parametrize("bad", [-1, np.nan])
def test_a_bad_weight_is_refused(read, bad):
    with pytest.raises(ValueError, match="weights must be numbers from 0 up"):
        read(noise(w=[1.0] * (N - 1) + [bad]), weight="w")


CLASSES = np.random.default_rng(4).integers(3, size=N)


@pytest.mark.parametrize(
    "columns",
    [
        {"code": 10 * CLASSES},
        {"latin": np.array(["fraxinus", "ulmus", "quercus"])[CLASSES]},
        {"code": np.where(np.arange(N) < 3, 9, CLASSES)},
        {"code": np.array([np.nan, 1, 2])[CLASSES]},
        {f"d{c}": c == CLASSES for c in range(3)},
        {f"d{c}": (c == CLASSES) * 1 for c in (1, 2)},
        {"is_elm": (CLASSES == 1) * 1},
    ],
)
def test_the_label_in_another_form_stops_the_reading(read, columns):
    frame, names = noise(CLASSES, **columns), list(columns)
    with pytest.raises(ValueError, match=f"'{names[0]}'.*drop.*{names[-1]}.*keep"):
        read(frame)
    assert list(read(frame, drop=names).X) == ["a", "b"]
    assert list(read(frame, keep=names).X) == [*names, "a", "b"]


@pytest.mark.parametrize(
    "values",
    [
        (CLASSES == 1) * 1,
        np.where(np.arange(N) % 10, CLASSES, 0),
        CLASSES + np.random.default_rng(5).uniform(0, 0.9, N),
        20 * CLASSES + np.arange(N) % 20,
    ],
)
def test_a_strong_feature_is_no_giveaway(read, values):
    layout = read(noise(CLASSES, strong=values)).layout
    assert (layout.numeric, layout.possible_groups) == (["strong", "a", "b"], [])


@pytest.mark.parametrize(
    "values",
    [
        1_700_000_000 + rising(60),
        1_700_000_000_000 + rising(60_000),
        START + pd.to_timedelta(rising(600), "s"),
    ],
)
def test_a_clock_in_a_sorted_file_is_left_out(read, values):
    frame = by_class(x=0.5, taken=values)
    assert read(frame).layout.identifiers == ["taken"]
    assert "taken" in read(frame, keep="taken").X


@pytest.mark.parametrize("values", [rising(999), rising(999) / 7, -rising(999), SUBJECT / 7])
def test_a_sorted_number_in_a_sorted_file_is_asked_about(read, values):
    with pytest.raises(ValueError, match=r"'n' gives the class away.*drop.*keep"):
        read(by_class(n=values))
    assert "n" in read(by_class(n=values), keep="n").layout.numeric


def test_a_file_sorted_by_a_noisy_feature_keeps_it(read):
    noisy = np.arange(N) + np.random.default_rng(5).normal(0, 90, N)
    assert "income" in read(noise(np.digitize(noisy, [100, 200]), income=rising(999))).X
    assert read(noise(serial=rising(999))).layout.identifiers == ["serial"]


def test_sorted_dates_stay_unless_they_give_the_class_away(read):
    moments = START + pd.to_timedelta(np.arange(N) * 20, "min")
    assert "at" in read(noise(at=moments)).X
    assert "at" in read(noise(np.asarray(moments.hour // 8), at=moments)).X


def test_sentences_are_free_text_and_recurring_values_a_category(read):
    random = np.random.default_rng(6)
    words = np.array(["card", "lost", "where", "my", "is", "refund", "please", "today"])
    layout = read(
        noise(
            message=[" ".join(random.choice(words, 6)) for _ in range(N)],
            chinese=["".join(random.choice(list("我的卡在哪里请退款"), 12)) for _ in range(N)],
            town=[f"Town {i}" for i in random.integers(100, size=N)],
            tag=[f"sample {i}" for i in range(N)],
            time=[f"{i // 60}:{i % 60:02}" for i in random.permutation(N)],
        )
    ).layout
    assert layout.text == ["message", "chinese", "town", "time"]
    assert (layout.free_text, layout.identifiers) == (["message", "chinese"], ["tag"])


@pytest.mark.parametrize(
    "form", ["{:.2f} kg", "{:.0f}kg", "{:.1f} °C", "{:.0f} days", "{:.1f} m/s"]
)
def test_a_number_with_a_unit_is_a_number(read, form):
    masses = np.random.default_rng(7).permutation(N) + 1.0
    frame = noise(mass=[form.format(mass) for mass in masses])
    table = read(frame)
    np.testing.assert_array_equal(table.X["mass"], masses)
    np.testing.assert_array_equal(conform(frame, table.layout)["mass"], masses)


@pytest.mark.parametrize("n_others", [1, 150])
def test_mixed_units_are_refused_by_name(read, n_others):
    units = ["lb"] * n_others + ["kg"] * (N - n_others)
    with pytest.raises(ValueError, match=r"'mass'(?=.*kg')(?=.*lb')"):
        read(noise(mass=[f"{i / 4} {unit}" for i, unit in enumerate(units)]))


def test_words_that_recur_among_numbers_are_missing_then_and_later(read, tmp_path):
    rain = np.where(np.arange(N) % 20, np.random.default_rng(7).uniform(1, 9, N).round(2), np.nan)
    frame = noise(rain=[str(x) if x > 0 else "<0.5" for x in rain])
    table = read(frame)
    assert "15 cells of '<0.5' as missing" in " ".join(table.notes)
    frame.loc[0, "rain"] = "trace"
    later = read_like(written(tmp_path, frame), table.layout).X
    for X in table.X, later, conform(frame, table.layout):
        np.testing.assert_array_equal(X["rain"], rain)


def test_seats_and_ranks_have_no_unit(read):
    seats = [f"{i % 30}{'ABCD'[i % 4]}" for i in range(N)]
    assert read(noise(seat=seats, rank=["1st", "2nd", "3rd"] * 100)).layout.text == ["seat", "rank"]


def test_rows_keep_their_numbers_and_identifiers(read):
    frame = noise(id=[f"{i:04}" for i in range(N)])
    frame.loc[1, "label"] = None
    table = read(frame)
    assert table.row_numbers[:3].tolist() == [1, 3, 4]
    assert table.identifiers["id"].tolist()[:3] == ["0000", "0002", "0003"]


def test_a_later_file_is_read_whole_with_its_groups_and_weights(tmp_path):
    path = written(
        tmp_path,
        visits(patient_id=SUBJECT, w=SUBJECT / 2, mass="2.5 kg").assign(
            mass=[f"{i % 7}.5 kg" for i in range(N)]
        ),
    )
    table = read_table(path, weight="w")
    again = read_like(path, table.layout)
    assert again.X.equals(table.X)
    for part in ("y", "groups", "weights", "row_numbers"):
        np.testing.assert_array_equal(getattr(again, part), getattr(table, part))
    with pytest.raises(ValueError, match="Add the column 'label'"):
        read_like(written(tmp_path, table.X), table.layout)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_an_array_keeps_every_column(kind):
    X = kind(np.c_[np.arange(N), CLASSES, SUBJECT, np.full(N, np.nan)])
    table = as_table(X, TREES[CLASSES], group=SUBJECT, weight=np.ones(N))
    assert (table.X.shape, table.layout.target, table.groups.max()) == ((N, 4), None, 59)


def test_options_apply_on_top_of_a_table(tmp_path):
    table = read_table(written(tmp_path, noise(id=range(N), site=SUBJECT % 9, zip=SUBJECT % 7)))
    assert as_table(table) is table
    amended = as_table(table, group="site", categories=["zip"], weight=np.full(N, 2))
    layout = amended.layout
    assert (layout.numeric, layout.text, layout.identifiers) == (
        ["a", "b"],
        ["zip"],
        ["id", "site"],
    )
    assert (amended.groups.max(), amended.weights.sum()) == (8, 2 * N)
    assert as_table(amended, group="site", categories=["zip"]) is amended


def test_a_frames_named_index_may_be_the_group():
    table = as_table(visits(patient_id=SUBJECT).set_index("patient_id"), "label")
    assert (list(table.X), table.groups.max()) == (["a", "b"], 59)


def test_weights_computed_from_a_column_leave_it_its_role():
    frame = noise()
    for weight in frame["a"].abs(), frame["label"].map({"ash": 1, "elm": 2, "oak": 3}):
        assert list(as_table(frame, "label", weight=weight).X) == ["a", "b"]


def test_a_frames_labels_have_one_spelling():
    assert set(as_table(noise()[["a"]], ["1", "1.0", "2"] * 100).y) == {
        "1",
        "2",
    }


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1), st.integers(2, 12), st.integers(5, 400))
def test_columns_that_ignore_the_labels_all_stay_as_they_are(seed, n_classes, n_rows):
    random = np.random.default_rng(seed)
    y = np.sort(random.choice(n_classes, n_rows, p=random.dirichlet(np.ones(n_classes))))
    frame = pd.DataFrame(
        {
            "flag": random.random(n_rows) < random.random(),
            "count": random.poisson(random.uniform(0.1, 9), n_rows),
            "size": random.lognormal(size=n_rows).round(2) + 0.001,
            "shade": random.choice(["red", "tan", "blue"], n_rows),
        }
    )
    layout = as_table(frame, y).layout
    assert (layout.numeric, layout.text) == (["flag", "count", "size"], ["shade"])
    assert not layout.possible_groups


def test_a_frames_lists_are_features():
    vectors = np.random.default_rng(8).normal(size=(N, 3))
    frame = noise(emb=list(vectors))
    table = as_table(frame, "label")
    assert list(table.X) == ["emb[0]", "emb[1]", "emb[2]", "a", "b"]
    np.testing.assert_array_equal(conform(frame, table.layout).iloc[:, :3], vectors)
    assert list(as_table(noise(tags=[["a"], []] * 150), "label", drop="tags").X) == ["a", "b"]
    with pytest.raises(ValueError, match="'emb' must hold lists of 3 numbers"):
        conform(noise(emb=list(vectors[:, :2])), table.layout)


@pytest.mark.parametrize("name", ["amino_acid", "steroid", "zip code"])
def test_a_word_that_ends_in_id_is_no_identifier(read, name):
    table = read(visits(**{name: [f"v{i}" for i in SUBJECT]}))
    assert (table.layout.group, table.layout.possible_groups) == (None, [name])


def test_a_recoding_with_blanks_stops(read):
    frame = noise()
    frame["code"] = frame["label"].map({"ash": 1, "elm": 2, "oak": 3}).mask(frame.index % 7 == 0)
    with pytest.raises(ValueError, match="'code' gives the class away"):
        read(frame)


def test_times_of_day_in_a_file_sorted_by_class_stop(read):
    times = pd.date_range(START, periods=N, freq="97s").strftime("%H:%M:%S")
    with pytest.raises(ValueError, match="'at' gives the class away"):
        read(by_class(at=times))
    assert "at" in read(noise(at=times)).X


def test_a_sorted_feature_whose_middle_differs_is_no_row_number(read):
    is_middle = abs(np.arange(N) - N / 2) < N / 5
    classes = is_middle ^ (np.random.default_rng(3).random(N) < 0.25)
    assert "salary" in read(noise(classes.astype(int), salary=rising(500))).X


@pytest.mark.parametrize(
    "forms",
    [
        ["USD {}"],
        ["R${}"],
        ["{} sq ft"],
        ['{}"'],
        ["{} m2"],
        ["{} km per h"],
        ["{} kg", "{}", "{}"],
    ],
)
def test_measurements_are_numbers_however_the_unit_is_written(read, forms):
    sizes = np.random.default_rng(4).uniform(5, 90, N).round(2)
    table = read(noise(size=[forms[i % len(forms)].format(x) for i, x in enumerate(sizes)]))
    np.testing.assert_allclose(table.X["size"], sizes)


@pytest.mark.parametrize(
    ("forms", "message"),
    [(["USD {}", "EUR {}"], "'usd' and 'eur'"), (["{} kg", "{}000"], "'kg' and none")],
)
def test_amounts_in_two_units_stop(read, forms, message):
    with pytest.raises(ValueError, match=message):
        read(noise(size=[forms[i % 2].format(i % 83 + 1) for i in range(N)]))


def test_orange_declares_in_letters_beside_a_list_of_values(tmp_path):
    rows = noise().to_csv(sep="\t", header=False, index=False)
    (tmp_path / "trees.tab").write_text("a\tb\tkind\nc\tc\tash elm oak\n\ti\tc\n" + rows)
    table = read_table(tmp_path / "trees.tab")
    assert (table.layout.target, list(table.X), len(table.y)) == ("kind", ["a"], N)
