import bz2
import gzip
import lzma
import unicodedata

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.files import assert_holds, plants, written

from ecoc import read_table
from ecoc.data import read_chunks

PLANTS = plants()


def text(frame=PLANTS, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


CLEAN = text()
HEADER, BODY = CLEAN.split("\n", 1)
GROUPED = PLANTS.assign(price=PLANTS.price.map("{:,.1f}".format))
TOTALS = f"Total,{PLANTS.height.sum():.1f},{PLANTS.price.sum():.1f},,\n"

SAME_TABLE = {
    "clean": CLEAN,
    "no header": BODY,
    "comments among the rows": CLEAN.replace("thé\n", "thé\n# checked twice\n", 1) + "# end\n",
    "pasted with its fence": f"```csv\n{CLEAN}```\n",
    "semicolons": text(sep=";"),
    "tabs": text(sep="\t"),
    "pipes": text(sep="|"),
    "aligned with spaces": PLANTS.to_string(index=False),
    "tabs and spaces": text(sep="\t").replace("\tclay", " \t\tclay"),
    "space after commas": CLEAN.replace(",", ", "),
    "all quoted": text(quoting=1),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "decimal commas, no header": text(sep=";", decimal=",", header=False),
    "decimal commas, spaces, no header": text(sep=" ", decimal=",", header=False),
    "thousands commas": text(GROUPED),
    "thousands points": text(GROUPED, sep=";").translate(str.maketrans(".,", ",.")),
    "separator hint": "sep=:\n" + text(sep=":"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "title": "Plants of the north field\n\n" + CLEAN,
    "padded title and details": "Plants,,,,\nRows,30,,,\n,,,,\n" + CLEAN,
    "title and no header": "Plants\n" + BODY,
    "title as wide as a spaced table": "Plants of the north field\n" + text(sep=" "),
    "comments": "# made by a script, once, long ago\n; second remark\n" + CLEAN,
    "header as a comment": "# " + CLEAN,
    "spaced header as a comment": "# " + text(sep=" "),
    "group names": "size,,market,,\n" + CLEAN,
    "units": f"{HEADER}\ncm,cm,EUR,,\n{BODY}",
    "dashes for units": f"{HEADER}\n-,-,-,,\n{BODY}",
    "empty rows": CLEAN.replace("thé\n", "thé\n\n,,,,\n  \n", 1) + ",,,,\n\n",
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "trailing commas below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing commas in the header": HEADER + ",,\n" + BODY,
    "two files joined": CLEAN.replace("thé\n", f"thé\n{HEADER}\n", 1),
    "totals": CLEAN + TOTALS,
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "UTF-8 with a BOM": CLEAN.encode("utf-8-sig"),
    "BOM and no header": BODY.encode("utf-8-sig"),
    "UTF-16": text(sep="\t").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_same_table(tmp_path, form):
    layout = read_table(written(tmp_path, CLEAN)).layout
    path = written(tmp_path, SAME_TABLE[form])
    table = read_table(path)
    assert_holds(table, PLANTS)
    assert table.layout.named == ("no header" not in form)
    assert not table.layout.named or table.layout == layout
    (chunk,) = read_chunks(path, layout)
    assert_holds(chunk, PLANTS)


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("clean", "--no-header"),
        ("no header", "first row is data"),
        ("decimal commas", "decimal mark"),
        ("thousands commas", "thousands"),
        ("title", "1 line above"),
        ("units", "cm cm EUR"),
        ("totals", "totals"),
        ("Windows-1252", "Windows-1252"),
    ],
)
def test_guesses_are_told(tmp_path, form, said):
    assert said in " ".join(read_table(written(tmp_path, SAME_TABLE[form])).notes)


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le", "utf-32"])
def test_other_encodings_are_named(tmp_path, encoding):
    frame = PLANTS.assign(**{"class": ["чай", "кофе"] * 15})
    assert_holds(
        read_table(written(tmp_path, text(frame).encode(encoding)), encoding=encoding), frame
    )


@pytest.mark.parametrize("label", ["€5", "Ü", "Größe", "“œ”", "µm²"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("n_rows", [1, 30])
def test_the_usual_encodings_are_told_apart(tmp_path, label, encoding, n_rows):
    content = "a,b,class\n" + f"1.5,2,{label}\n" * n_rows + "2.5,3,x\n" * 50
    assert read_table(written(tmp_path, content.encode(encoding))).y[0] == label


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_encoding_sample_may_end_anywhere(tmp_path, monkeypatch, encoding):
    path = written(tmp_path, CLEAN.encode(encoding))
    for size in range(120, 150, 2):
        monkeypatch.setattr("ecoc.data._formats.text._SAMPLE_BYTES", size)
        assert read_table(path).y[0] == "café"


@given(
    st.lists(
        st.text("ab1.,;|\"' \néß€½ªÃ", min_size=1, max_size=6).filter(lambda s: s == s.strip()),
        min_size=2,
        max_size=4,
        unique=True,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_labels_come_back_as_typed(tmp_path_factory, labels, sep, encoding):
    frame = PLANTS.assign(**{"class": (labels * 15)[:30]})
    table = read_table(
        written(tmp_path_factory.getbasetemp(), text(frame, sep=sep).encode(encoding))
    )
    assert table.y.astype(str).tolist() == frame["class"].tolist()
    assert table.X.width.tolist() == frame.width.tolist()


@pytest.mark.parametrize("content", ["a;class\n1,234;x\n2,500;y\n", "a;class\n1.234;x\n800;y\n"])
def test_a_mark_that_could_be_either_is_asked_about(tmp_path, content):
    path = written(tmp_path, content)
    with pytest.raises(ValueError, match=r"'1.234'.*--decimal"):
        read_table(path)
    assert {read_table(path, decimal=mark).X.a[0] for mark in ".,"} == {1.234, 1234}


def test_a_header_of_numbers(tmp_path):
    frame = PLANTS[["width", "height", "price", "class"]]
    for names in (
        [0, 1, 2, 3],
        [0, 1, 2, "plant"],
        [2019, 2020, 2021, "plant"],
        [7, 5, 9, "label"],
    ):
        assert_holds(read_table(written(tmp_path, frame.set_axis(names, axis=1))), frame)
    path = written(tmp_path, frame.set_axis([7, 5, 9, 4], axis=1))
    assert_holds(read_table(path, header=True), frame)


def test_a_table_of_words_with_and_without_a_header(tmp_path):
    frame = PLANTS[["soil", "class"]].set_axis(["ground", "plant"], axis=1)
    for header in (True, False):
        assert_holds(read_table(written(tmp_path, text(frame, header=header)), target=-1), frame)
    assert len(read_table(written(tmp_path, frame), target=-1, header=False).y) == 31


@pytest.mark.parametrize("first", ["1.5,2.5,3.5,peat,rare", "?,?,?,peat,rare", ",2.5,,,café"])
@pytest.mark.parametrize("header", [HEADER + "\n", ""])
def test_an_odd_first_row_is_still_data(tmp_path, header, first):
    assert len(read_table(written(tmp_path, f"{header}{first}\n{BODY}")).y) == 31


def test_a_header_without_a_name_for_the_first_column(tmp_path):
    table = read_table(written(tmp_path, PLANTS.to_csv(index_label=False)))
    assert_holds(table, PLANTS)
    assert table.layout.identifiers == ["column1"]
    assert list(table.X) == list(PLANTS)[:-1]


def test_repeated_names_stay_apart(tmp_path):
    table = read_table(written(tmp_path, "a,a,,a,class\n" + BODY))
    assert list(table.X) == ["a", "a (2)", "column3", "a (3)"]


def test_addresses_are_not_split_at_their_spaces(tmp_path):
    frame = pd.DataFrame({"street": ["12 Main St", "7 High Rd"] * 5, "class": ["a", "b"] * 5})
    assert_holds(read_table(written(tmp_path, text(frame, header=False)), target="2"), frame)


def test_a_first_decimal_comma_far_down_is_not_taken_for_thousands(tmp_path):
    whole = "a;b;class\n" + "1;2;x\n3;4;y\n" * 150
    assert read_table(written(tmp_path, whole + "1,125;2,5;x\n")).X.iloc[-1].tolist() == [
        1.125,
        2.5,
    ]
    with pytest.raises(ValueError, match="'1,125' could set off decimals or thousands"):
        read_table(written(tmp_path, whole + "1,125;2;x\n"))


@pytest.fixture
def small_pieces(monkeypatch):
    """Blocks of 100 lines."""
    monkeypatch.setattr("ecoc.data._formats.source.BLOCK_CELLS", 1)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("rows", [[0], [99], [100], [119], range(120)])
@pytest.mark.parametrize("label", ["two\nlines", "NA", "007"])
def test_a_label_is_kept_wherever_the_file_is_divided(tmp_path, rows, label):
    frame = plants(40).assign(**{"class": ["1", "x"] * 60})
    frame.loc[list(rows), "class"] = label
    assert_holds(read_table(written(tmp_path, frame)), frame)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("row", [0, 25, 100])
def test_one_padded_row_is_read_like_the_others(tmp_path, row):
    frame = plants(40)
    lines = text(frame).splitlines()
    lines[row + 1] = " " + ", ".join(f'"{cell}"' for cell in lines[row + 1].split(","))
    assert_holds(read_table(written(tmp_path, "\n".join(lines))), frame)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("row", [0, 25, 99])
def test_empty_cells_past_the_last_never_shift_the_columns(tmp_path, row):
    lines = text(plants(40)).splitlines()
    lines[row + 1] += ",,"
    with pytest.raises(ValueError, match=f"line {row + 2} has 7 cells instead of 5"):
        read_table(written(tmp_path, "\n".join(lines)))


def test_a_table_of_numbers_is_the_callers_to_change(tmp_path):
    table = read_table(written(tmp_path, PLANTS.drop(columns="soil")))
    table.X.iloc[0, 0] = 7.5
    assert table.X.width[0] == 7.5
    assert table.X.index.equals(pd.RangeIndex(30))


def test_long_integers_keep_every_digit(tmp_path):
    numbers = [123, 124, 1234567890123457790] * 4
    rows = (f"{i % 5},{number:020},{'ab'[i % 2]}\n" for i, number in enumerate(numbers))
    path = tmp_path / "padded.csv"
    path.write_text("size,amount,class\n" + "".join(rows))
    assert read_table(path).X["amount"].tolist() == list(map(float, numbers))
