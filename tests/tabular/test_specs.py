import numpy as np
import pytest

import ecoc
from ecoc.tabular import (
    LEARNERS,
    Spec,
    code_from_spec,
    decoder_from_spec,
    make_learner,
    split_specs,
)

OWN = """
import numpy as np
from ecoc import SVM
from ecoc.codes import HECOC

one = SVM(C=3)
def make(C=4): return SVM(C=C)
class Wide(SVM): pass

def repeated(X, y, times=1): return np.tile(2 * np.eye(3) - 1, times)
class Repeated:
    def __init__(self, times=1): self.times = times
    def __call__(self, X, y): return repeated(X, y, self.times)
class Trees(HECOC): pass
matrix = repeated(None, None)

def linear(book, scores, sign=-1): return sign * scores @ book.T
class Linear:
    def __init__(self, sign=-1): self.sign = sign
    def __call__(self, book, scores): return linear(book, scores, self.sign)
"""


@pytest.fixture
def own(tmp_path):
    path = tmp_path / "my models.py"
    path.write_text(OWN)
    return path


def test_commas_part_names_but_not_parameters():
    options = ["tree, svm:C=1,kernel=rbf,big=svm:C=9", "svm:w=[1,2],own=my.py:f:a=1,t=tree,"]
    expected = ["tree", "svm:C=1,kernel=rbf", "big=svm:C=9", "svm:w=[1,2]", "own=my.py:f:a=1"]
    assert split_specs(options, LEARNERS) == [*expected, "t=tree"]


@pytest.mark.parametrize(
    ("text", "label", "name", "parameters"),
    [
        ("loss-based:hinge", "loss-based:hinge", "loss-based:hinge", {}),
        ("five trees=hecoc:n_trees=5", "five trees", "hecoc", {"n_trees": 5}),
        (
            "a/b=c/own.py:Ward:method=average",
            "own.py:Ward:method=average",
            "Ward",
            {"method": "average"},
        ),
        ("w=C:/own.py:f:a=true,b=1e-2", "w", "f", {"a": True, "b": 0.01}),
    ],
)
def test_the_parts_of_a_spec(text, label, name, parameters):
    spec = Spec.parse(text)
    assert (spec.label, spec.name, spec.parameters) == (label, name, parameters)


def test_built_in_names_take_parameters():
    params = make_learner("poly-svm:gamma=auto:tol=1e-2,degree=2").get_params()
    expected = {"gamma": "auto", "tol": 0.01, "degree": 2, "C": 2, "coef0": 1, "kernel": "poly"}
    assert params.items() >= expected.items()
    assert make_learner("tree:max_depth=3").max_depth == 3
    assert code_from_spec("hecoc:standardize=false").standardize is False
    assert decoder_from_spec("learned:objective=perceptron").objective == "perceptron"


def test_a_learner_may_be_an_instance_a_factory_or_a_class(own):
    names = ["one", "one:C=5", "make", "make:C=6", "Wide:C=7"]
    assert [make_learner(f"{own}:{name}").C for name in names] == [3, 5, 4, 6, 7]


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("matrix", 3),
        ("repeated", 3),
        ("repeated:times=2", 6),
        ("Repeated:times=3", 9),
        ("Trees", 2),
    ],
)
def test_a_code_may_be_a_matrix_a_function_or_a_class(own, name, length):
    X, y = np.arange(12.0).reshape(6, 2), [0, 0, 1, 1, 2, 2]
    assert code_from_spec(f"{own}:{name}").fit(X, y).n_columns_ == length


@pytest.mark.parametrize("name", ["linear:sign=2", "Linear:sign=2"])
def test_a_decoder_may_be_a_function_or_a_class(own, name):
    assert ecoc.decode([[1], [-1]], [3.0], decoder_from_spec(f"{own}:{name}")).tolist() == [[6, -6]]


def test_slips_name_the_cause(own):
    for text, message in {
        "svm:c=1": r"no parameter 'c'.* C,",
        "forest": r"logistic.*tree",
        f"{own}": "Say what to take",
        f"{own}:g": "does not define 'g'",
        f"{own}:make:c=1": r"no parameter 'c'. It has: C\.",
    }.items():
        with pytest.raises(ValueError, match=message):
            make_learner(text)
    with pytest.raises(ValueError, match="It has: none"):
        decoder_from_spec("hamming:scale=2")
    own.write_text("import absent_package")
    with pytest.raises(ValueError, match=r"my models\.py raised .*absent_package"):
        make_learner(f"{own}:one")
