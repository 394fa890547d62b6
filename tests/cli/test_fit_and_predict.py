import csv
import io
import re
import sys

import pandas as pd
import pytest
from support.commands import refusal, run
from support.tables import fruit, points

import ecoc
from ecoc.cli import main
from ecoc.codes import DESIGNS
from ecoc.decoding import DECODERS


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fruit")
    fruit().to_csv(folder / "fruit.csv", index=False)
    assert run("fit", folder / "fruit.csv", "-o", folder / "m.ecoc", "--no-tune").status == 0
    return folder / "m.ecoc"


def written(table, name="rows.csv", **options):
    table.to_csv(name, index=False, **options)
    return name


def parsed(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def fit(table, *options):
    outcome = run("fit", written(table, "train.csv"), "-o", "m.ecoc", "--no-tune", *options)
    assert outcome.status == 0, outcome.err
    return outcome.out


def accuracy(text):
    return float(re.search(r"Held-out accuracy: ([\d.]+)", text)[1])


def test_fit_prints_what_the_saved_model_holds():
    out = run("fit", "iris", "-o", "iris.ecoc").out
    found = ecoc.load("iris.ecoc").assessment_
    assert 0.92 < accuracy(out) == round(found.accuracy, 4) < 0.99
    assert f"Balanced accuracy: {found.balanced_accuracy:.4f}" in out
    assert "Iris-versicolor taken for Iris-virginica" in out


def test_fit_without_an_output_says_that_nothing_is_saved(tmp_path):
    assert "not saved" in run("fit", "iris", "--no-tune").err
    assert not list(tmp_path.iterdir())


def test_a_row_number_in_a_sorted_file_gives_nothing_away():
    X, y = points(90, n_classes=3)
    table = pd.DataFrame({"n": range(90), "noise": X[:, 4], "class": sorted(y)})
    out = fit(table)
    assert "'n' as an identifier" in out
    assert accuracy(out) < 0.55 < 0.85 < accuracy(fit(table, "--keep", "n"))


def test_one_row_for_each_row_in_order_with_its_identifier(model):
    new = fruit(seed=1)
    status, out, err = run("predict", model, written(new))
    answers = parsed(out)
    assert (status, list(answers)) == (0, ["id", "prediction", "probability"])
    assert answers["id"].tolist() == new["id"].tolist()
    assert answers["prediction"].tolist() == new["kind"].tolist()
    assert err == "Accuracy: 1.0000 (60 of 60 labelled rows)\n"
    assert run("predict", model, "rows.csv", "-o", "out.csv").out == ""
    assert pd.read_csv("out.csv", dtype=str).equals(answers)


def test_top_and_no_target(model):
    _, out, err = run("predict", model, written(fruit().drop(columns="kind")), "--top", 2)
    assert list(parsed(out))[3:] == ["prediction_2", "probability_2"]
    assert "Accuracy" not in err


def test_columns_are_matched_by_name(model):
    clean = run("predict", model, written(fruit())).out
    assert run("predict", model, written(fruit().iloc[:, ::-1].assign(more=1))).out == clean
    assert "'weight'" in refusal("predict", model, written(fruit().drop(columns="weight")))


def test_respelled_and_unseen_values_are_reported(model):
    table = fruit()
    clean = run("predict", model, written(table)).out
    shouted = table.assign(ripe=table["ripe"].str.lower(), kind=table["kind"].str.upper())
    _, out, err = run("predict", model, written(shouted))
    assert out == clean
    assert "'ripe': 60 cells were matched" in err
    assert "Accuracy: 1.0000" in err
    table.loc[:2, "ripe"], table.loc[3, "kind"], table.loc[4, "kind"] = "maybe", "fig", None
    _, out, err = run("predict", model, written(table))
    assert len(parsed(out)) == 60
    assert "'ripe': 3 cells were never seen in training, such as 'maybe'" in err
    assert "'kind': 1 cell was never seen in training, such as 'fig'" in err
    assert "of 59 labelled rows" in err


@pytest.mark.parametrize(
    "labels",
    [("NA", "None", "nan"), ("1.1", "1.10", "007"), ("hid", "hId", 'é,"ü'), ("-1", "2", "10")],
)
def test_labels_come_out_as_typed(labels):
    table = fruit(labels=labels)
    fit(table)
    _, out, err = run("predict", "m.ecoc", "train.csv")
    assert parsed(out)["prediction"].tolist() == table["kind"].tolist()
    assert "Accuracy: 1.0000" in err


def test_formulas_markup_and_escapes_stay_text(monkeypatch, capsys):
    table = fruit(labels=("=SUM(A1)", "[b]<b>x</b>", "\x1b[2Jz")).drop(columns="ripe")
    table["id"] = "@" + table["id"] + "\r=1"
    written(table, quoting=csv.QUOTE_ALL)
    out = run("fit", "rows.csv", "-o", "m.ecoc", "--no-tune").out
    assert "[b]<b>x</b> taken for \\x1b[2Jz" in out
    answers = parsed(run("predict", "m.ecoc", "rows.csv").out)
    assert set(answers["prediction"]) == {"'=SUM(A1)", "[b]<b>x</b>", "\x1b[2Jz"}
    assert answers["id"].str.startswith("'@").tolist() == [True] * 60
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    main(["predict", "m.ecoc", "rows.csv"])
    assert "\\x1b[2Jz" in capsys.readouterr().out


def test_reject_answers_unknown():
    fit(fruit(labels=(1, 2, 3)), "--reject", 0.05)
    _, out, err = run("predict", "m.ecoc", written(fruit().assign(width=500.0, kind=4)))
    assert set(parsed(out)["prediction"]) == {"unknown"}
    assert "Answered unknown for 60 of 60 rows" in err


def test_options_reach_the_classifier():
    options = "--code", "hecoc:n_trees=2", "--learner", "structured:assumption=manifold"
    fit(fruit(), *options, "--decoder", "loss-weighted:hinge")
    classifier = ecoc.load("m.ecoc").classifier_
    assert (classifier.code.n_trees, classifier.estimator.assumption) == (2, "manifold")
    assert classifier.decoder == "loss-weighted:hinge"


@pytest.mark.parametrize(("option", "names"), [("--code", DESIGNS), ("--decoder", DECODERS)])
def test_a_wrong_name_lists_the_right_ones(option, names):
    assert ", ".join(names) in refusal("fit", "iris", option, "nonsense")


def test_an_input_is_never_overwritten(model, tmp_path):
    written(fruit())
    (tmp_path / "link.csv").symlink_to("rows.csv")
    before = (tmp_path / "rows.csv").read_bytes(), model.read_bytes()
    assert "also an input" in refusal("fit", "rows.csv", "-o", "link.csv")
    assert "also an input" in refusal("predict", model, "rows.csv", "-o", "./rows.csv")
    assert "also an input" in refusal("predict", model, "rows.csv", "-o", model)
    assert ((tmp_path / "rows.csv").read_bytes(), model.read_bytes()) == before


def test_bad_files_get_one_line_and_the_old_output_stays(model, tmp_path):
    (tmp_path / "old").write_text("old")
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes(model.read_bytes()[:999])
    ecoc.save(ecoc.ECOCClassifier().fit(*points()), "bare")
    written(fruit())
    causes = {
        "empty": "is empty",
        "cut": "cut short",
        "rows.csv": "not an ecoc model",
        "bare": "a bare",
        "absent": "No such file",
    }
    for name, cause in causes.items():
        assert cause in refusal("predict", name, "rows.csv", "-o", "old")
    for name in "empty", model, "absent":
        assert str(name) in refusal("fit", name, "-o", "old")
        assert str(name) in refusal("predict", model, name, "-o", "old")
    assert (tmp_path / "old").read_text() == "old"


def test_a_long_file_is_answered_under_one_header(model):
    table = pd.concat([fruit()] * 2500)
    _, out, err = run("predict", model, written(table))
    assert parsed(out)["prediction"].tolist() == table["kind"].tolist()
    assert "(150,000 of 150,000" in err


def test_dates_are_a_feature_unless_they_follow_the_rows():
    days = pd.date_range("2024-01-01", periods=60)
    table = pd.DataFrame({"sown": days.strftime("%d/%m/%Y"), "size": 1.5, "class": days.month})
    table = table.assign(size=[1.5, 2.5] * 30)
    assert "'sown' as an identifier" in run("inspect", written(table)).out
    shuffled = written(table.sample(frac=1, random_state=0))
    assert "Dates:         1 ('sown')" in run("inspect", shuffled).out
    assert "Column 'sown'" in run("fit", shuffled, "-o", "m.ecoc", "--no-tune").out
    later = written(pd.DataFrame({"sown": ["2024-01-09", "2024-02-20", "2030-01-01"], "size": 1.5}))
    assert list(parsed(run("predict", "m.ecoc", later).out).prediction) == ["1", "2", "2"]


@pytest.mark.parametrize("order", [["a", "b", "c", "class"], ["class", "a", "b", "c"]])
@pytest.mark.parametrize("absent", "abc")
def test_labels_do_not_stand_in_for_a_missing_column_of_a_file_without_names(order, absent):
    table = pd.DataFrame({"class": [1, 2, 3] * 10, "b": [0, 1] * 15})
    table = table.assign(a=table["class"] + table.index / 64 + 0.01, c=table.index / 8 + 4)[order]
    assert run("fit", written(table), "-o", "m.ecoc", "--no-tune").status == 0
    lacking = written(table.drop(columns=absent), header=False)
    assert "seems to lack a feature" in refusal("predict", "m.ecoc", lacking)
    answers = run("predict", "m.ecoc", written(table.drop(columns="class"), header=False))
    assert answers.out == run("predict", "m.ecoc", written(table)).out


def test_a_target_of_measurements_is_refused():
    table = pd.DataFrame({"size": [1, 2, 3] * 10, "mass": [n / 8 for n in range(30)]})
    assert "holds measurements" in refusal("fit", written(table), "--target", "mass")


def test_csv_is_not_written_under_the_name_of_another_format(model):
    assert "plain CSV" in refusal("predict", model, written(fruit()), "-o", "answers.xlsx")
