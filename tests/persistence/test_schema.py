import inspect
import subprocess
import sys
from pkgutil import resolve_name

import numpy as np
import pytest
from support.schema_page import PAGE, page
from support.specimens import specimens
from support.stored_models import SAVED
from support.tables import fruit

import ecoc
from ecoc.estimators import MetricEnsemble
from ecoc.persistence import _field_types, load_predictor
from ecoc.persistence._description import Node
from ecoc.persistence._objects import build, describe
from ecoc.persistence._schema import RECORDS


def test_the_reference_lists_todays_fields():
    assert PAGE.read_text() == page(), "Run: PYTHONPATH=tests python -m support.schema_page"


def test_every_field_has_a_known_type():
    known = {*_field_types._SCALAR_TESTS, *_field_types._ARRAY_TESTS, *_field_types._CONTAINERS}
    known |= {"any", "constant", "csr", "csc", *RECORDS}
    known |= {_field_types.family(name).name for name in RECORDS}

    def names(alternatives):
        for kind in alternatives:
            yield kind.name
            for items in kind.items:
                yield from names(items)

    for record in RECORDS.values():
        for field in record.fields.values():
            assert set(names(_field_types.parse(field.type))) <= known, (record.name, field.name)


def test_no_option_of_an_estimator_is_left_out():
    for record in RECORDS.values():
        if record.home.startswith("ecoc.") and hasattr(resolve_name(record.home), "get_params"):
            declared = {field.attr for field in record.fields.values() if field.role != "fitted"}
            assert declared == set(inspect.signature(resolve_name(record.home)).parameters)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"intercept": np.zeros(2)}, r"intercept must be float\[columns\], but it has 2 where"),
        ({"intercept": np.array([np.nan])}, "intercept must be float"),
        ({"coef": np.zeros((4, 1))}, "it has 4 where features is 5"),
        ({"colour": "red"}, "has no field 'colour'"),
        ({"scale": Node("svm")}, "scale must be positive"),
    ],
)
def test_a_fault_is_named_by_its_field(change, message):
    description = describe(specimens()["logistic"]()[0])
    description["model"].update(change)
    with pytest.raises(ValueError, match=message):
        build(description)


def test_save_refuses_what_load_would(tmp_path):
    model, _ = specimens()["logistic"]()
    model.model_.coef[0] = np.inf
    with pytest.raises(ValueError, match=r"cannot be saved.*linear-columns\.coef"):
        ecoc.save(model, tmp_path / "model.ecoc")
    assert not list(tmp_path.iterdir())


def test_an_object_held_twice_is_stored_once(tmp_path):
    classifier, _ = specimens()["custom"]()
    rule = ecoc.DecisionRule(classifier, cost=1 - np.eye(4))
    rule.estimator_ = classifier
    ecoc.save(rule, tmp_path / "model.ecoc")
    loaded = ecoc.load(tmp_path / "model.ecoc")
    assert loaded.estimator_ is loaded.estimator


def table_model_of(kind):
    """An ensemble's members and a region's classifiers are estimators within plain data."""
    model, rows = specimens()["table"]()
    if kind != "plain":
        X = model.encoder_.transform(table := fruit(30))
        classifier = ecoc.ECOCClassifier()
        if kind == "regions":
            classifier = ecoc.LocalClassifier(classifier, region_size=20)
        members = [(ecoc.LearnedMetric(n_steps=2), classifier), (None, classifier)]
        model.classifier_ = MetricEnsemble(members).fit(X, table["kind"])
    return model, rows


@pytest.mark.parametrize("kind", ["plain", "ensemble", "regions"])
def test_a_table_model_predicts_without_scikit_learn(kind, tmp_path):
    model, rows = table_model_of(kind)
    ecoc.save(model, tmp_path / "new.ecoc")
    assert load_predictor(tmp_path / "new.ecoc").answers(rows).equals(model.answers(rows))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    script = (
        "import sys; from ecoc.cli import main\n"
        "for model in sys.argv[2:]: assert main(['predict', model, sys.argv[1]]) == 0\n"
        "assert 'sklearn' not in sys.modules"
    )
    files = tmp_path / "rows.csv", tmp_path / "new.ecoc", SAVED / "version-1" / "table.ecoc"
    subprocess.run([sys.executable, "-c", script, *files], check=True, capture_output=True)
