import numpy as np
import pandas as pd
import pytest
from support.files import assert_holds, plants, written

from ecoc import load_dataset, read_table

PLANTS = plants()


def headerless(folder, frame):
    return written(folder, frame.to_csv(index=False, header=False))


def class_first(name):
    table = load_dataset(name)
    return pd.concat([table.y, table.X], axis=1)


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "None", "null"],
        ["1.1", "1.10", "1.100"],
        ["007", "7", "07"],
        ["hid", "hId", "HID"],
        ["True", "true", "FALSE"],
        ["=SUM(A1)", "<b>x</b>", "[red]"],
    ],
)
@pytest.mark.parametrize("position", [0, 3])
@pytest.mark.parametrize("header", [True, False])
def test_labels_stay_as_typed(tmp_path, labels, position, header):
    frame = PLANTS[["width", "height", "price"]].copy()
    frame.insert(position, "sort", labels * 10)
    table = read_table(written(tmp_path, frame.to_csv(index=False, header=header)))
    assert table.y.tolist() == labels * 10


def test_whole_number_labels_sort_as_numbers(tmp_path):
    table = read_table(written(tmp_path, PLANTS.assign(**{"class": [10, 2, -1] * 10})))
    assert np.unique(table.y).tolist() == [-1, 2, 10]


def test_rows_without_a_label_are_left_out_and_counted(tmp_path):
    frame = PLANTS.copy()
    frame.loc[[0, 7], "class"] = ["", "?"]
    table = read_table(written(tmp_path, frame))
    assert_holds(table, PLANTS.drop([0, 7]))
    assert table.X.index.equals(table.y.index)
    assert "Left out 2 rows without a label." in table.notes


def test_markers_are_missing_among_numbers_only(tmp_path):
    frame = PLANTS.astype(object)
    frame.loc[:3, "width"] = ["?", "NA", "", "#N/A"]
    frame.loc[:3, "soil"] = ["?", "NA", "", "None"]
    X = read_table(written(tmp_path, frame)).X
    np.testing.assert_array_equal(X.width, [np.nan] * 4 + PLANTS.width[4:].tolist())
    assert X.soil[:4].fillna("missing").tolist() == ["missing", "NA", "missing", "None"]


def test_a_column_that_turns_to_words_late_is_text_as_typed(tmp_path, monkeypatch):
    monkeypatch.setattr("ecoc.data._formats.source.BLOCK_CELLS", 1)
    frame = plants(100).assign(soil=["01", "2.0"] * 140 + ["5+"] * 20)
    table = read_table(written(tmp_path, frame))
    assert_holds(table, frame)
    assert "Read 'soil' as text" in table.notes[-1]


def test_keep_reads_numbers_with_words_as_text(tmp_path):
    frame = PLANTS.assign(soil=[*range(100, 128, 2), *range(100, 130, 2), "A7"]).astype(
        {"soil": str}
    )
    with pytest.raises(ValueError, match="--keep"):
        read_table(written(tmp_path, frame))
    assert_holds(read_table(written(tmp_path, frame), keep="soil"), frame)


@pytest.mark.parametrize(
    ("name", "position", "values"),
    [
        ("n", 0, np.arange(1, 31)),
        ("n", 2, np.arange(30)),
        ("n", 5, np.arange(30, 0, -1)),
        ("n", 0, 1000 + np.arange(30) ** 2),
        ("n", 2, np.random.default_rng(0).permutation(30)),
        ("n", 0, [f"plant {min(i, 28)}" for i in range(30)]),
        ("PlantId", 2, np.random.default_rng(0).integers(10**9, size=30)),
        ("ID", 2, np.arange(30) // 3),
    ],
)
def test_identifiers_are_set_aside_unless_kept(tmp_path, name, position, values):
    frame = PLANTS.copy()
    frame.insert(position, name, values)
    table = read_table(written(tmp_path, frame))
    assert_holds(table, PLANTS)
    assert table.layout.identifiers == [name]
    assert f"Took '{name}' as an identifier" in table.notes[-1]
    assert name in read_table(written(tmp_path, frame), keep=[name]).X


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", np.random.default_rng(0).choice(10**5, 30, replace=False)),
        ("dose", np.linspace(0, 3, 30)),
        ("year", 2000 + np.arange(30) // 3),
        ("shop_id", np.arange(30) % 4),
        ("humid", np.random.default_rng(0).choice(10**5, 30, replace=False)),
    ],
)
def test_features_that_resemble_identifiers_stay(tmp_path, name, values):
    frame = pd.concat([pd.Series(values, name=name), PLANTS], axis=1)
    assert name in read_table(written(tmp_path, frame)).X


@pytest.mark.parametrize("name", ["wine", "balance-scale", "glass", "vowel"])
def test_a_class_in_the_first_column_is_found(tmp_path, name):
    table = read_table(headerless(tmp_path, class_first(name)))
    assert table.y.tolist() == load_dataset(name).y.tolist()


@pytest.mark.parametrize("name", ["wine", "dermatology", "vehicle", "pendigits", "balance-scale"])
def test_a_class_in_the_last_column_is_found(tmp_path, name):
    bundled = load_dataset(name)
    table = read_table(headerless(tmp_path, bundled.X.assign(y=bundled.y)))
    assert table.y.tolist() == bundled.y.tolist()


@pytest.mark.parametrize(
    "frame",
    [
        pd.concat([class_first("wine")] * 5),  # The last feature's 121 values now repeat.
        class_first("wine").assign(legs=np.arange(178) % 5),
        class_first("iris").assign(legs=np.arange(150) % 5),
        class_first("iris").assign(colour=["red", "blue"] * 75),
    ],
)
def test_two_likely_targets_are_asked_about(tmp_path, frame):
    path = headerless(tmp_path, frame)
    with pytest.raises(ValueError, match=r"'column1' \(3 values\).*--target column"):
        read_table(path)
    assert read_table(path, target="column1").y.nunique() == 3


def test_a_class_in_the_middle_is_found_by_name_or_offered(tmp_path):
    frame = PLANTS[["width", "class", "height"]]
    assert read_table(written(tmp_path, frame)).y.name == "class"
    with pytest.raises(ValueError, match="--target 'my plant'"):
        read_table(written(tmp_path, frame.rename(columns={"class": "my plant"})))


def test_two_target_names_are_asked_about(tmp_path):
    with pytest.raises(ValueError, match=r"'class' .* or 'label'"):
        read_table(written(tmp_path, PLANTS.assign(label=PLANTS.soil)))


@pytest.mark.parametrize("target", ["soil", "SOIL", "4", 3, -2])
def test_ways_to_name_a_column(tmp_path, target):
    table = read_table(written(tmp_path, PLANTS), target, drop=["price"])
    assert (table.y.name, list(table.X)) == ("soil", ["width", "height", "class"])


def test_a_likely_name_is_the_first_target_offered(tmp_path):
    frame = PLANTS.rename(columns={"class": "species"}).assign(mass=PLANTS.width)
    with pytest.raises(ValueError, match=r"--target species$"):
        read_table(written(tmp_path, frame))
