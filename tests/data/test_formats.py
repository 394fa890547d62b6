import gzip
import io
import pickle
import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from support.files import assert_holds, plants, written

from ecoc import read_table
from ecoc.data import read_chunks

PLANTS = plants()
CSV = PLANTS.to_csv(index=False, lineterminator="\n")
LONG_CSV = plants(100).to_csv(index=False, lineterminator="\n")

ARFF = """% A comment, with 'a quote
@RELATION plants
@ATTRIBUTE 'leaf width'\tREAL
@attribute grade {1, 2}
@attribute "note" string
@attribute sort{ 'tall tree', hid, hId }
@DATA
1.5, 1, '5% off, or more', 'tall tree'
% between rows
?,2,"it's",hid % after a row
2.5,?,'it\\'s',hId
{0 4.5, 2 "it's"}
"""


def as_bytes(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


def test_arff(tmp_path):
    table = read_table(written(tmp_path, ARFF))
    assert table.X.astype(object).fillna(-1).to_dict("list") == {
        "leaf width": [1.5, -1, 2.5, 4.5],
        "grade": ["1", "2", -1, "1"],
        "note": ["5% off, or more", "it's", "it's", "it's"],
    }
    assert table.y.tolist() == ["tall tree", "hid", "hId", "tall tree"]


def test_keel_declares_its_target(tmp_path):
    content = (
        "@relation r\n@attribute sort {1,2}\n@attribute a real [0, 9]\n@attribute b integer[0,9]\n"
        "@inputs a, b\n@outputs sort\n@data\n1, 0.5, 3\n2, <null>, 3\n"
    )
    table = read_table(written(tmp_path, content, "r.dat"))
    assert (table.format, table.y.tolist()) == ("KEEL", [1, 2])
    np.testing.assert_array_equal(table.X, [[0.5, 3], [np.nan, 3]])


def test_a_workbook_with_a_cover_sheet_and_an_offset_table(tmp_path):
    path = tmp_path / "plants.xlsx"
    numbered = PLANTS.assign(**{"class": [1, 2, 10] * 10})
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(columns=["Read me"]).to_excel(book, sheet_name="cover", index=False)
        PLANTS.to_excel(book, sheet_name="north", index=False, startrow=3, startcol=1)
        book.sheets["north"]["B2"] = "Plants"
        numbered.to_excel(book, sheet_name="south", index=False, header=False, startrow=2)
    table = read_table(path)
    assert_holds(table, PLANTS)
    assert "'north'" in table.notes[0]
    assert_holds(read_table(path, "5", sheet="south"), numbered)
    assert_holds(next(read_chunks(path, table.layout)), PLANTS)
    with pytest.raises(ValueError, match="'cover', 'north', 'south'"):
        read_table(path, sheet="east")


def test_a_stray_cell_far_from_the_table_is_refused_before_the_sheet_is_built(tmp_path):
    with pd.ExcelWriter(tmp_path / "far.xlsx") as book:
        PLANTS.to_excel(book, sheet_name="s")
        book.sheets["s"]["XFD1000000"] = 1
    with pytest.raises(ValueError, match="limit of 100,000,000 cells"):
        read_table(tmp_path / "far.xlsx")


def test_parquet_keeps_its_types(tmp_path):
    frame = PLANTS.assign(soil=pd.Categorical(["007", "7"] * 15))
    table = read_table(written(tmp_path, as_bytes(frame.set_axis(range(60, 0, -2)).to_parquet)))
    assert_holds(table, frame)


def test_libsvm(tmp_path):
    content = "# remark\n+1 1:0.5 3:2e-07 \r\n1.10 qid:3 2:1 # why\r\n1.1\r\n\r\nb 3:4"
    table = read_table(written(tmp_path, content))
    assert table.X.to_numpy().tolist() == [[0.5, 0, 2e-7], [0, 1, 0], [0, 0, 0], [0, 0, 4]]
    assert table.y.tolist() == ["1", "1.1", "1.1", "b"]
    (chunk,) = read_chunks(written(tmp_path, "2:1 9:1\n1:3\n"), table.layout)
    assert chunk.X.to_numpy().tolist() == [[0, 1, 0], [3, 0, 0]]
    assert chunk.y is None
    assert "Ignored 1 value" in chunk.notes[0]
    with pytest.raises(ValueError, match="numbered from 0"):
        next(read_chunks(written(tmp_path, "0:1\n"), table.layout))


@pytest.mark.parametrize("zero_based", [True, False])
def test_wide_libsvm_stays_sparse(tmp_path, monkeypatch, zero_based):
    monkeypatch.setattr("ecoc.data._formats.libsvm._BLOCK_CHARACTERS", 500)
    X = sparse.random(40, 5000, density=0.002, random_state=0, format="lil")
    X[39, [0, 4999]] = 1
    path = str(tmp_path / "wide.txt")
    dump_svmlight_file(X.tocsr(), np.arange(40) % 3, path, zero_based=zero_based)
    table = read_table(path)
    streamed = sparse.vstack([chunk.X for chunk in read_chunks(path, table.layout)])
    assert abs(table.X - X).max() < 1e-15
    assert abs(streamed - X).max() < 1e-15
    with pytest.raises(ValueError, match="LIBSVM"):
        next(read_chunks("iris", table.layout))


FINITE = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**20), 10**20)


@given(st.lists(st.dictionaries(st.integers(1, 9), FINITE), max_size=4), st.sampled_from(" \t"))
def test_libsvm_values_keep_every_digit(tmp_path_factory, rows, gap):
    rows = [{9: 1}, *rows]
    lines = (gap.join(["a", *(f"{j}:{row[j]}" for j in sorted(row))]) for row in rows)
    table = read_table(written(tmp_path_factory.getbasetemp(), "\n".join(lines)))
    expected = [[float(row.get(j, 0)) for j in range(1, 10)] for row in rows]
    assert table.X.to_numpy().tolist() == expected


@pytest.mark.parametrize(
    "pairs", ["2:1 1:1", "1:1 1:2", "-1:1", "1.0:1", "1:True", "1:2:3", "1:2:3 4", "1:1e", '1:"1"']
)
def test_faulty_libsvm_pairs_are_refused(tmp_path, pairs):
    with pytest.raises(ValueError, match="not valid LIBSVM"):
        read_table(written(tmp_path, f"a {pairs}\n" + "b 1:1\n" * 3))


def test_times_are_not_libsvm_pairs(tmp_path):
    table = read_table(written(tmp_path, "a,1.5,2024-01-02 10:30\nb,2.5,2024-01-02 11:30\n"), "1")
    assert table.X.shape == (2, 2)


def archive(buffer):
    with zipfile.ZipFile(buffer, "w") as zipped:
        zipped.writestr("model.json", "{}")


BAD_FILES = {
    "empty": ("", "empty"),
    "blank": ("\n \n", "empty"),
    "separators only": (",,\n,,\n", "empty"),
    "header only": ("a,b,class\n", "no rows"),
    "cut in a row": (CSV[: CSV.rindex(",")], "line 31 has 4 cells instead of 5.*cut short"),
    "cut in the first row": (CSV[:40], "line 2 has 3 cells"),
    "cut late": (LONG_CSV[: LONG_CSV.rindex(",")], "line 301 has 4 cells"),
    "cut in a label": (CSV[:-3], "'ma'.*'maté' cut short"),
    "cut in a character": (CSV.encode()[:-2], "cut short|decode"),
    "cut in quotes": (CSV + '1,2,3,clay,"caf', "quote is never closed"),
    "one cell too many": (LONG_CSV + "1,2,3,clay,x,y\n", "line 302 has 6 cells"),
    "three too many": (CSV.replace("thé", "thé,x,y,z", 1), "line 12 has 8 cells"),
    "first row too long": (CSV.replace("café", "café,x,y,z", 1), "line 2 has 8 cells"),
    "first row too short": (CSV.replace(",café", "", 1), "line 2 has 4 cells"),
    "unquoted decimal commas": (CSV.replace(".", ","), "5 names but its rows have 8"),
    "word among numbers": (CSV + "1.5,tall,3,clay,thé\n", "'height'.*row 31 has 'tall'"),
    "no labels": ("a,b,class\n1.5,2,\n2.5,3,\n", "no row has a label"),
    "prose": ("Dear Ann,\nhow are you today?\nYours\nBob\n", "."),
    "cut gzip": (gzip.compress(CSV.encode())[:-20], "cut short"),
    "false gzip": (b"\x1f\x8b" + bytes(50), "damaged"),
    "cut workbook": (as_bytes(PLANTS.to_excel)[:-200], "damaged workbook"),
    "empty workbook": (as_bytes(pd.DataFrame().to_excel), "empty"),
    "archive": (as_bytes(archive), "archive"),
    "cut Parquet": (as_bytes(PLANTS.to_parquet)[:-20], "cut short"),
    "cut ARFF header": (ARFF[:90], "@data"),
    "cut ARFF row": (ARFF + "1.5,1", "line 13 has 2 cells"),
    "cut sparse ARFF row": (ARFF[:-3], "line 12"),
    "cut LIBSVM": ("1 1:0.5 2:1\n2 1:0.5 2:1\n2 1:0.25 2:", "LIBSVM.*cut short"),
    "vast LIBSVM": ("1 1:1\n2 2000000000:1\n", "limit of 20,000,000 features"),
    "too wide": ("1," * 100_001 + "a\n", "limit of 100,000 columns"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a table"),
    "pickle": (pickle.dumps(np.arange(50)), "not a table"),
    "JSON": ('[{"a": 1, "b": 2},\n{"a": 2, "b": 3}]', "not a table"),
    "web page": ("<!DOCTYPE html>\n<p>a, b</p>", "not a table"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, kind):
    content, cause = BAD_FILES[kind]
    with pytest.raises(ValueError, match=rf"^Cannot read .*table\.csv: .*({cause})") as error:
        read_table(written(tmp_path, content))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"encoding": "klingon"}, "not a known encoding"),
        ({"encoding": "ascii"}, "--encoding"),
        ({"sep": "::"}, "one ASCII character"),
        ({"sep": ";"}, "--sep"),
        ({"decimal": "x"}, "point or a comma"),
        ({"header": 0}, "True, False or None"),
        ({"target": "colour"}, "no column 'colour'. Its columns are 'width'"),
        ({"drop": ["9"]}, "no column '9'"),
        ({"target": "class", "drop": "class"}, "also be dropped"),
    ],
)
def test_bad_options(tmp_path, options, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        read_table(written(tmp_path, CSV), **options)


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match="folder"):
        read_table(tmp_path)


def test_reading_csv_imports_no_scikit_learn(tmp_path):
    script = "import sys, ecoc; ecoc.read_table(sys.argv[1]); print('sklearn' in sys.modules)"
    command = [sys.executable, "-c", script, written(tmp_path, CSV)]
    assert subprocess.check_output(command, text=True).strip() == "False"
