import pandas as pd
from support.commands import refusal, run
from support.files import plants, written


def facts(*arguments):
    status, out, _ = run("inspect", *arguments)
    assert status == 0
    return [" ".join(line.split()) for line in out.splitlines()]


def test_it_tells_what_was_understood(tmp_path):
    frame = plants()
    frame.loc[5, "height"] = None
    frame = pd.concat([frame, frame[:1], frame[:1].assign(**{"class": "[b]\x1b[31m"})])
    lines = facts(written(tmp_path, frame.reset_index(drop=True).to_csv(sep=";")))
    assert {
        "Format: semicolon-separated text",
        "Header: yes",
        "Rows: 32",
        "Target: 'class'",
        "Identifiers: 'column1'",
        "Numeric: 3 ('width', 'height', 'price')",
        "Text: 1 ('soil')",
        "Missing cells: 1 in 'height'",
        "Repeated rows: 2 (1 with another label)",
        "11 café",
        r"1 [b]\x1b[31m",
    } <= set(lines)


def test_options_reach_the_reader(tmp_path):
    path = written(tmp_path, "1:0,5:x:é\n2:1,5:y:è\n".encode("mac-roman"))
    options = "--sep : --decimal , --no-header --encoding mac-roman --target 4 --drop 3 --keep 1"
    assert {"Numeric: 2 ('column1', 'column2')", "1 è"} <= set(facts(path, *options.split()))


def test_a_bundled_set_shows_its_credit():
    assert "Fisher" in facts("iris")[0]


def test_a_sparse_file(tmp_path):
    lines = facts(written(tmp_path, "a 1:1 900:2\nb 5:1\nb 5:1\n"))
    assert {"Features: 900", "Repeated rows: 1"} <= set(lines)


def test_an_empty_file_is_refused(tmp_path):
    assert "it is empty" in refusal("inspect", written(tmp_path, ""))
