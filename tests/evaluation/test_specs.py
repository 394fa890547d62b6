import pytest

from ecoc.evaluation.specs import code_from_spec, decoder_from_spec, learner_from_spec, split_specs


def test_commas_part_names_but_not_parameters():
    options = ["ovo, svm:C=1,gamma=2,loss-based:hinge", "ordinal:order=[1,2],my.py:f,"]
    expected = ["ovo", "svm:C=1,gamma=2", "loss-based:hinge", "ordinal:order=[1,2]", "my.py:f"]
    assert split_specs(options) == expected


def test_parameters_are_typed():
    params = learner_from_spec("poly-svm:gamma=auto:tol=1e-2,degree=2").get_params()
    expected = {"gamma": "auto", "tol": 0.01, "degree": 2, "C": 2, "coef0": 1, "kernel": "poly"}
    assert params.items() >= expected.items()
    assert learner_from_spec("tree:max_depth=3").max_depth == 3
    assert code_from_spec("hecoc:standardize=false").standardize is False


def test_a_file_may_hold_an_instance_a_factory_or_a_function(tmp_path):
    path = tmp_path / "my models.py"
    path.write_text("from ecoc import SVM\none = SVM(C=3)\ndef make(): return SVM(C=4)\nf = abs")
    assert learner_from_spec(f"{path}:one").C == 3
    assert learner_from_spec(f"{path}:make").C == 4
    assert code_from_spec(f"{path}:f") is decoder_from_spec(f"{path}:f") is abs
    with pytest.raises(ValueError, match="does not define 'g'"):
        code_from_spec(f"{path}:g")


def test_slips_name_the_choices():
    with pytest.raises(ValueError, match=r"no parameter 'c'.* C,"):
        learner_from_spec("svm:c=1")
    with pytest.raises(ValueError, match=r"logistic.*tree"):
        learner_from_spec("forest")
