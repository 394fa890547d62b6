import pandas as pd
import pytest
from support.files import assert_holds, plants, written

from ecoc import read_table
from ecoc.data import read_chunks

PLANTS = plants()
NUMBERED = pd.concat([pd.Series([f"{i:03}" for i in range(30)], name="id"), PLANTS], axis=1)


@pytest.fixture(scope="module")
def layout(tmp_path_factory):
    return read_table(written(tmp_path_factory.mktemp("training"), NUMBERED)).layout


def test_columns_are_matched_by_name(tmp_path, layout):
    frame = (
        NUMBERED.iloc[:, ::-1].rename(columns={"width": " WIDTH"}).assign(remark="x", lot_id="NA")
    )
    (chunk,) = read_chunks(written(tmp_path, frame), layout)
    assert_holds(chunk, PLANTS)
    assert list(chunk.X) == layout.features
    assert chunk.identifiers.iloc[7].to_dict() == {"id": "007", "lot_id": "NA"}
    assert chunk.notes == ["Ignored 'remark': not among the model's columns."]


@pytest.mark.parametrize("absent", [[], ["class"], ["id"], ["id", "class"]])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("n_rows", [1, 2, 30])
def test_the_target_and_identifiers_are_optional(tmp_path, layout, absent, header, n_rows):
    content = NUMBERED[:n_rows].drop(columns=absent).to_csv(index=False, header=header)
    (chunk,) = read_chunks(written(tmp_path, content), layout)
    assert chunk.X.to_numpy().tolist() == PLANTS.iloc[:n_rows, :-1].to_numpy().tolist()
    assert (chunk.y is None) == ("class" in absent)
    assert chunk.identifiers.shape == (n_rows, "id" not in absent)


def test_a_model_without_names_takes_a_file_with_them(tmp_path):
    layout = read_table(written(tmp_path, PLANTS.to_csv(index=False, header=False))).layout
    assert_holds(next(read_chunks(written(tmp_path, PLANTS), layout)), PLANTS)


def test_one_word_is_a_row_to_score(tmp_path):
    content = PLANTS[["soil", "class"]].to_csv(index=False, header=False)
    layout = read_table(written(tmp_path, content), target=-1).layout
    assert next(read_chunks(written(tmp_path, "clay\n"), layout)).X.column1.tolist() == ["clay"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (PLANTS.drop(columns="height"), "lacks the model's column 'height'"),
        (PLANTS[["width"]], "columns 'height', 'price', 'soil'"),
        (pd.concat([PLANTS, PLANTS.price], axis=1), "more than one column 'price'"),
        (PLANTS.assign(price=["1.5"] * 29 + ["dear"]), "'price'.*row 30 has 'dear'"),
        (PLANTS.assign(price="dear"), "'price'.*row 1 has 'dear'"),
        (PLANTS[:1].assign(price="dear"), "'price'.*row 1 has 'dear'"),
        (PLANTS[:0], "no rows"),
        ("1.5,2.5\n", "2 columns.*needs 4"),
        ("1 1:0.5\n", "needs text columns"),
    ],
)
def test_a_file_that_does_not_fit_the_model(tmp_path, layout, content, cause):
    with pytest.raises(ValueError, match=cause):
        list(read_chunks(written(tmp_path, content), layout))


def test_every_chunk_is_typed_as_in_training(tmp_path, layout, monkeypatch):
    monkeypatch.setattr("ecoc.data._formats.source.BLOCK_CELLS", 1)
    frame = plants(100).astype(object)
    frame["soil"] = ["01"] * 100 + [""] * 100 + ["clay"] * 100
    frame.loc[:99, ["width", "class"]] = ""
    chunks = list(read_chunks(written(tmp_path, frame), layout))
    assert [set(chunk.X.soil.dropna()) for chunk in chunks] == [{"01"}, set(), {"clay"}]
    assert [chunk.X.soil.dtype.kind + chunk.X.width.dtype.kind for chunk in chunks] == ["Of"] * 3
    assert [chunk.y.count() for chunk in chunks] == [0, 100, 100]
    assert pd.concat(chunk.X.price for chunk in chunks).tolist() == frame.price.tolist()


@pytest.mark.parametrize("surplus", [",x", ",x,y", ",,y"])
def test_a_long_row_is_caught_at_the_start_of_a_chunk(tmp_path, layout, monkeypatch, surplus):
    if surplus == ",,y" and pd.__version__ < "3":
        pytest.skip("At the start of a chunk, pandas 2 drops what follows an empty spare cell.")
    monkeypatch.setattr("ecoc.data._formats.source.BLOCK_CELLS", 1)
    lines = plants(100).to_csv(index=False).splitlines()
    lines[201] += surplus
    with pytest.raises(ValueError, match="line 202"):
        list(read_chunks(written(tmp_path, "\n".join(lines)), layout))


def test_a_row_of_missing_values_is_still_a_row(tmp_path, layout):
    (chunk,) = read_chunks(written(tmp_path, "width,height,price,soil\n?,?,?,?\n1,2,3,a\n"), layout)
    assert chunk.X.isna().sum(axis=1).tolist() == [4, 0]


@pytest.mark.parametrize("n_rows", [150, 200, 299])
@pytest.mark.parametrize("is_sum", [True, False])
def test_a_row_of_totals_is_known_by_every_chunk_above_it(tmp_path, monkeypatch, n_rows, is_sum):
    monkeypatch.setattr("ecoc.data._formats.source.BLOCK_CELLS", 1)
    frame = pd.DataFrame({"site": "Total", "size": range(n_rows), "class": "b"})
    frame.loc[::2, ["site", "class"]] = "north", "a"
    layout = read_table(written(tmp_path, frame)).layout
    frame.loc[n_rows] = "Total", frame["size"].sum() if is_sum else 7, "a"
    chunks = list(read_chunks(written(tmp_path, frame), layout))
    assert len(chunks) > 1
    assert sum(len(chunk.X) for chunk in chunks) == n_rows + (not is_sum)
