"""What particular programs write: R, Excel, Weka, KEEL, Orange, Arrow and LIBSVM."""

import csv
import os
import threading

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from support.files import assert_holds, plants, written

from ecoc import read_table
from ecoc.data import conform, read_chunks, read_like

PLANTS = plants()
NUMBERS = PLANTS.drop(columns="soil")


def test_spellings_of_a_whole_number_are_one_class(tmp_path):
    labels = ["1", "1.0", "+1", "2", "2.00", "3.0"] * 5
    table = read_table(written(tmp_path, PLANTS.assign(**{"class": labels})))
    assert table.y.tolist() == [1, 1, 1, 2, 2, 3] * 5


def test_labels_that_differ_in_case_stay_apart_with_a_note(tmp_path):
    table = read_table(written(tmp_path, PLANTS.assign(**{"class": ["oak", "Oak", "elm"] * 10})))
    assert table.y.nunique() == 3
    assert any("letter case, such as 'oak', 'Oak'" in note for note in table.notes)


@pytest.mark.parametrize("sep", [",", ";", " ", "\t"])
def test_a_bare_na_among_quoted_text_is_missing(tmp_path, sep):
    frame = PLANTS.copy()
    frame.loc[:2, "class"] = ["bare", "NA", f"a{sep}NA{sep}b"]
    frame.loc[5, "soil"] = "bare"
    content = frame.to_csv(sep=sep, index=False, quoting=csv.QUOTE_NONNUMERIC)
    table = read_table(written(tmp_path, content.replace('"bare"', "NA")))
    assert table.y.tolist() == frame["class"][1:].tolist()
    assert table.X.soil.isna().tolist() == (frame.soil[1:] == "bare").tolist()


def test_na_among_whole_number_labels_is_missing(tmp_path):
    table = read_table(written(tmp_path, PLANTS.assign(**{"class": ["1", "2", "NA"] * 10})))
    assert table.y.tolist() == [1, 2] * 10


@pytest.mark.parametrize("name", ["PAR1", "BZh"])
def test_a_first_column_may_be_named_like_a_magic_number(tmp_path, name):
    assert_holds(read_table(written(tmp_path, PLANTS.rename(columns={"width": name}))), PLANTS)


def test_rows_that_start_with_a_time_are_not_libsvm(tmp_path):
    frame = PLANTS.copy()
    frame.insert(0, "at", [f"2024-01-0{i % 3 + 1} 1{i % 7}:30" for i in range(30)])
    assert_holds(read_table(written(tmp_path, frame)), frame)


def test_a_name_for_each_row_is_never_the_target(tmp_path):
    frame = PLANTS.rename(columns={"class": "tree"})
    frame.insert(0, "Label", [f"s{i}" for i in range(30)])
    table = read_table(written(tmp_path, frame))
    assert (table.y.name, table.layout.identifiers) == ("tree", ["Label"])


def workbook(folder, change, top=0, left=0):
    path = folder / "book.xlsx"
    PLANTS.to_excel(path, index=False, startrow=top, startcol=left)
    book = openpyxl.load_workbook(path)
    change(book.active)
    book.save(path)
    return path


@pytest.mark.parametrize(("top", "left"), [(0, 0), (3, 2)])
def test_a_merged_cell_stands_in_each_of_its_rows(tmp_path, top, left):
    def merge(sheet):
        for row in range(top + 2, top + 32, 10):
            sheet.merge_cells(None, row, left + 5, row + 9, left + 5)

    assert_holds(read_table(workbook(tmp_path, merge, top, left)), PLANTS)


def test_a_far_cell_counts_only_if_it_has_a_value(tmp_path):
    def colour(sheet):
        sheet["XFD900000"].fill = openpyxl.styles.PatternFill("solid", "FFFF00")

    assert_holds(read_table(workbook(tmp_path, colour)), PLANTS)
    with pytest.raises(ValueError, match="stray cells"):
        read_table(workbook(tmp_path, lambda sheet: sheet.cell(900_000, 16_000, "x")))


def arff(folder, attributes, rows, more=""):
    head = "".join(f"@attribute {attribute}\n" for attribute in attributes)
    return written(folder, f"@relation r\n{head}{more}@data\n" + "\n".join(rows) + "\n", "r.arff")


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.text("a ,'\"%{}\\\t", max_size=5).map("<{}>".format), min_size=2, max_size=2),
    st.lists(st.sampled_from("'\""), min_size=2, max_size=2),
    st.sampled_from([",", ", ", "\t", " "]),
)
def test_arff_cells_may_use_either_quote(tmp_path_factory, cells, quotes, sep):
    escaped = (
        q + cell.replace("\\", "\\\\").replace(q, "\\" + q) + q
        for cell, q in zip(cells, quotes, strict=True)
    )
    rows = [sep.join([*escaped, "x"]), "p,q,y"]
    path = arff(tmp_path_factory.getbasetemp(), ["s string", "t string", "class {x,y}"], rows)
    assert read_table(path).X.iloc[0].tolist() == cells


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("yyyyMMdd", "20240305"),
        ('"dd/MM/yy"', "05/03/24"),
        ("\"MMM d yyyy 'at' hh:mm a\"", "'Mar 5 2024 at 12:00 AM'"),
    ],
)
def test_arff_dates_are_read_in_their_declared_format(tmp_path, form, cell):
    path = arff(tmp_path, [f"d date {form}", "class {x,y}"], [f"{cell},x", "?,y"])
    assert pd.Timestamp(read_table(path).X.d[0]) == pd.Timestamp("2024-03-05")


def test_arff_instance_weights_are_row_weights(tmp_path):
    rows = ["1.5,x,{3}", "2.5,y", "{0 3.5, 1 y}, {0.5}", "{0 4.5} {2}"]
    path = arff(tmp_path, ["a real", "class {x,y}"], rows)
    table = read_table(path)
    assert (table.X.a.tolist(), table.y.tolist()) == ([1.5, 2.5, 3.5, 4.5], list("xyyx"))
    assert table.layout.columns == ["a", "class"]
    assert (
        table.weights.tolist() == read_like(path, table.layout).weights.tolist() == [3, 1, 0.5, 2]
    )


def test_keel_inputs_are_the_features(tmp_path):
    attributes = ["c {x,y}", "a real [0, 9]", "b real [0, 9]"]
    path = arff(tmp_path, attributes, ["x, 1.5, 2.5", "y, 2.5, 1.5"], "@inputs a\n@outputs c\n")
    assert list(read_table(path).X) == ["a"]


@pytest.fixture
def word_counts():
    random = np.random.default_rng(0)
    counts = random.poisson(0.1, (40, 300))
    words = ["target", "guid", "id", *(f"w{j}" for j in range(297))]
    return pd.DataFrame(counts, columns=words).assign(topic=random.choice(["art", "law"], 40))


def test_sparse_arff_stays_sparse_and_every_word_is_a_feature(tmp_path, word_counts):
    counts = word_counts.iloc[:, :-1]
    rows = [
        "{" + ",".join(f"{j} {v}" for j, v in enumerate(row) if v not in (0, "art")) + "}"
        for row in word_counts.to_numpy()
    ]
    path = arff(tmp_path, [*(f"{word} numeric" for word in counts), "topic {art,law}"], rows)
    table = read_table(path)
    assert table.layout.features == list(counts)
    assert conform(word_counts.iloc[:, ::-1], table.layout).equals(counts)
    for read in (
        table,
        read_like(path, table.layout),
        read_like(written(tmp_path, word_counts.iloc[:, ::-1]), table.layout),
    ):
        assert sparse.issparse(read.X)
        np.testing.assert_array_equal(read.X.toarray(), counts)
        assert read.y.tolist() == word_counts.topic.tolist()


def test_every_word_of_a_csv_of_counts_is_a_feature(tmp_path, word_counts):
    assert_holds(read_table(written(tmp_path, word_counts)), word_counts)


@pytest.mark.parametrize(
    "declared",
    [
        "continuous\tdiscrete\tcontinuous\tstring\n\tclass\t\tmeta",
        "c\td\tc\ts\n\tc\t\ti",
        "c\t1 2 3\tc\td\n\tclass\t\tignore",
    ],
)
def test_orange_declarations(tmp_path, declared):
    rows = "".join(f"{i}.5\t{i % 3 + 1}\t{i % 4}\tv{i % 2}\n" for i in range(12))
    table = read_table(written(tmp_path, f"a\tsort\tb\tremark\n{declared}\n{rows}"))
    assert (list(table.X), table.y.tolist()) == (["a", "b"], [1, 2, 3] * 4)


@pytest.mark.parametrize("kind", [pa.list_(pa.float64()), pa.list_(pa.float32(), 3)])
def test_parquet_lists_are_features_and_bytes_are_text(tmp_path, kind):
    vectors = np.arange(90.0).reshape(30, 3) % 7
    labels = pa.array([label.encode() for label in PLANTS["class"]], pa.binary())
    if not pa.types.is_fixed_size_list(kind):  # Older pyarrow cannot read a null in those.
        vectors[0] = np.nan
    cells = pa.array([None if np.isnan(v[0]) else v.tolist() for v in vectors], kind)
    pq.write_table(pa.table({"emb": cells, "x": PLANTS.width, "class": labels}), tmp_path / "t")
    table = read_table(tmp_path / "t")
    assert table.y.tolist() == PLANTS["class"].tolist()
    np.testing.assert_array_equal(table.X[["emb[0]", "emb[1]", "emb[2]"]], vectors)
    assert next(read_chunks(tmp_path / "t", table.layout)).X.equals(table.X)
    assert list(read_table(tmp_path / "t", drop="emb").X) == ["x"]


def test_other_nested_columns_must_be_dropped(tmp_path):
    PLANTS.assign(tags=[["a"], ["a", "b"]] * 15).to_parquet(tmp_path / "t")
    with pytest.raises(ValueError, match="--drop tags"):
        read_table(tmp_path / "t")
    assert_holds(read_table(tmp_path / "t", drop="tags"), PLANTS)


def test_a_saved_index_is_an_identifier(tmp_path):
    PLANTS.set_axis(pd.Index(np.arange(30) ** 2 % 97, name="specimen")).to_parquet(tmp_path / "t")
    assert_holds(read_table(tmp_path / "t"), PLANTS)


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_rows_are_never_shifted_against_a_csv(tmp_path, first):
    layout, path = read_table(written(tmp_path, NUMBERS)).layout, str(tmp_path / "rows.svm")
    X = NUMBERS.iloc[:, :3].to_numpy(copy=True)
    dump_svmlight_file(X, np.ones(30), path, zero_based=not first)
    np.testing.assert_allclose(next(read_chunks(path, layout)).X, X)
    X[:, [0, 2]] = 0
    dump_svmlight_file(X, np.ones(30), path, zero_based=not first)
    with pytest.raises(ValueError, match="--first-index"):
        next(read_chunks(path, layout))
    np.testing.assert_allclose(next(read_chunks(path, layout, first_index=first)).X, X)


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm_rows_are_never_shifted_against_another_libsvm_file(tmp_path, first):
    X, old, new = NUMBERS.iloc[:, :3].to_numpy(copy=True), f"{tmp_path}/old", f"{tmp_path}/new"
    dump_svmlight_file(X, np.arange(30) % 3, old, zero_based=bool(first))
    dump_svmlight_file(X, np.ones(30), new, zero_based=not first)
    layout = read_table(old).layout
    with pytest.raises(ValueError, match=f"numbered from {first}, but the model's"):
        next(read_chunks(new, layout))
    np.testing.assert_allclose(next(read_chunks(new, layout, first_index=first)).X, X)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_like_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=written, args=(tmp_path, PLANTS, "pipe"), daemon=True).start()
    assert_holds(read_table(tmp_path / "pipe"), PLANTS)
