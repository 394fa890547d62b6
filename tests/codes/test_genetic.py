import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier
from support.layouts import accuracy, fitted, on_a_line, spots

from ecoc import design_code
from ecoc.codes import Genetic
from ecoc.codes._designs.genetic import crossover, extended, mutated
from ecoc.engine import Code, Task


@given(n_classes=st.integers(2, 12), seed=st.integers(0, 999), masked=st.booleans())
def test_every_operator_keeps_a_code_valid(n_classes, seed, masked):
    rng = np.random.default_rng(seed)

    def parent(name):
        matrix = rng.permutation(design_code(name, n_classes))
        masks = np.ones((matrix.shape[1], 2), dtype=bool) if masked else None
        return Code.of_classes(matrix, np.arange(n_classes), masks)

    code, other = parent("minimal"), parent("ovo")
    for _ in range(5):
        pair = rng.choice(n_classes, 2, replace=False)
        crossed = crossover(code, other, rng)
        mutant = mutated(crossed, pair, rng)
        code = extended(mutant, pair, rng)
        assert crossed.is_valid
        assert mutant.is_valid
        assert code.is_valid
        assert not masked or code.feature_masks.any(axis=1).all()


def test_evolution_beats_the_code_it_starts_from():
    assert accuracy("genetic", on_a_line) > 0.85 > 0.7 > accuracy("minimal", on_a_line)


def test_no_column_is_trained_twice_or_past_the_budget(monkeypatch):
    trained, fit = [], Task.fit

    def watched(task, code, train=None):
        if train is not None:
            trained.extend(frozenset([tuple(signs), tuple(-signs)]) for signs in code.matrix.T)
        return fit(task, code, train)

    monkeypatch.setattr(Task, "fit", watched)
    design = fitted(Genetic(budget=30), on_a_line).code_
    assert len(trained) == len(set(trained)) == design.n_trained_ == 3 + 30


def test_without_a_length_penalty_the_error_never_rises():
    errors = fitted(Genetic(length_penalty=0), on_a_line).code_.errors_
    assert (np.diff(errors) <= 0).all()
    assert errors[-1] < errors[0]


def test_a_heavy_length_penalty_keeps_the_code_minimal():
    assert fitted(Genetic(length_penalty=1), on_a_line).code_.n_columns_ == 3


def test_evolving_masks_drop_a_feature_that_misleads_the_learner():
    def one_loud_feature(seed):
        X, y = spots(np.outer([0, 1], np.ones(3)), range(2), per_spot=45, seed=seed)
        return np.column_stack([X, 100 * np.random.default_rng(seed).normal(size=len(y))]), y

    learner, design = KNeighborsClassifier(), Genetic(select_features=True, budget=40)
    model = fitted(design, one_loud_feature, learner)
    assert not model.code_.feature_masks_[:, 3].any()
    assert model.score(*one_loud_feature(1)) > accuracy("genetic", one_loud_feature, learner) + 0.2
