import json
import re
from pathlib import Path

import pandas as pd
import pytest
from support.commands import refusal, run
from support.tables import fruit, points, visits

import ecoc

QUICK = "--no-tune", "--metric", "none"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("fruit") / "m.ecoc"
    ecoc.save(ecoc.TableModel(tune=False).fit(fruit(), "kind"), path)
    return path


def written(table, name="rows.csv"):
    table.to_csv(name, index=False)
    return name


def test_evaluate_prints_what_python_returns(model):
    table = fruit(seed=1)
    table.loc[:5, "kind"], table["width"] = "plum", table["width"] + 40
    found = ecoc.load(model).evaluate(table)
    assert json.loads(run("evaluate", model, written(table), "--json").out) == found.to_dict()
    out = run("evaluate", model, "rows.csv").out
    for figure in found.accuracy, found.baseline, found.macro_f1, found.log_loss:
        assert f"{figure:.4f}" in out
    assert re.search(rf"plum +[\d.-]+ +{found.by_class['recall']['plum']:.3f} ", out)
    assert "Drift, from 0 to 1: width" in out


def test_evaluate_needs_labels_and_a_table_model(model):
    assert "'kind'" in refusal("evaluate", model, written(fruit().drop(columns="kind")))
    ecoc.save(ecoc.ECOCClassifier().fit(*points()), "bare")
    assert "a bare" in refusal("evaluate", "bare", "rows.csv")


def test_a_model_of_format_1_is_evaluated_and_reported():
    old = Path(__file__).parents[1] / "persistence/saved/version-1/table.ecoc"
    out = run("evaluate", old, written(fruit(seed=1))).out
    assert "Accuracy: 1.0000" in out
    assert "Drift: unknown" in out
    for file in [], ["rows.csv"]:
        assert run("report", old, *file, "-o", "page.html").status == 0
        assert "Code book" in Path("page.html").read_text(encoding="utf-8")


def test_fit_prints_nothing_but_json_and_writes_the_held_out_answers():
    options = "-o", "m.ecoc", "--json", "--held-out", "held.csv"
    figures = json.loads(run("fit", written(fruit()), *QUICK, *options).out)
    saved, held = ecoc.load("m.ecoc"), pd.read_csv("held.csv")
    assert figures["accuracy"] == saved.assessment_.accuracy
    assert figures["accuracy"] == (held["label"] == held["prediction"]).mean()
    assert figures["importances"] == saved.importances_.to_dict()
    assert held.sort_values("row")["id"].tolist() == fruit()["id"].tolist()
    assert "also an input" in refusal("fit", "rows.csv", "--held-out", "rows.csv")
    assert "own file" in refusal("fit", "rows.csv", "-o", "a.csv", "--held-out", "./a.csv")


def test_a_possible_group_gets_two_labelled_figures_and_no_bare_one():
    _, out, err = run("fit", written(visits()), *QUICK, "-o", "m.ecoc")
    figures = dict(re.findall(r"Held-out accuracy(.*): ([\d.]+)", out))
    assert list(figures) == [" on known values of 'patient'", " on new values of 'patient'"]
    assert "Warning" not in err
    assert run("report", "m.ecoc").status == 0
    assert "new values of" in Path("m.html").read_text(encoding="utf-8")
    out = run("fit", "rows.csv", *QUICK, "--group", "patient").out
    assert "Held-out accuracy: 0." in out
    assert "270 rows in 45 groups" in out


def test_roles_and_weights_reach_the_model():
    table = fruit().assign(w=[1, 3] * 30, zip=[1000, 2000, 3000] * 20)
    options = "--weight", "w", "--category", "zip", "--balanced"
    out = run("fit", written(table), *QUICK, *options, "-o", "m.ecoc").out
    saved = ecoc.load("m.ecoc")
    assert (saved.layout_.weight, saved.layout_.categories) == ("w", ["zip"])
    assert "class weights balanced" in out
    assert "60 weighted rows" in out
    assert "60 weighted rows" in run("evaluate", "m.ecoc", "rows.csv").out


def test_the_words_of_a_sparse_arff_file_keep_their_names():
    words = [f"@attribute w{number} numeric" for number in range(1200)]
    rows = [f"{{{n % 2} 3, {n + 2} 1, 1200 {'ab'[n % 2]}}}" for n in range(40)]
    lines = ["@relation words", *words, "@attribute topic {a,b}", "@data", *rows]
    Path("words.arff").write_text("\n".join(lines))
    assert run("fit", "words.arff", *QUICK, "-o", "m.ecoc").status == 0
    saved = ecoc.load("m.ecoc")
    assert set(saved.importances_.index[:2]) == {"w0", "w1"}
    assert "Accuracy: 1.0000" in run("evaluate", "m.ecoc", "words.arff").out
    frame = pd.DataFrame(0, range(2), saved.feature_names_in_[::-1])
    assert saved.evaluate(frame.assign(w0=[3, 0], w1=[0, 3], topic=["a", "b"])).accuracy == 1
