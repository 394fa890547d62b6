"""Evolutionary search over valid codes, after Bautista and others (2014)."""

from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_scalar

from ecoc._typing import Array
from ecoc.codes._base import CodeLike, Design, Seed, generator
from ecoc.codes._designs.subspace import random_masks
from ecoc.codes._helpers.trials import Trials, column_keys, concatenated
from ecoc.codes._lookup import base_code_book
from ecoc.engine import Code, Task

_POPULATION = 8
_MUTATION_RATE = 0.4
_EXTENSION_RATE = 0.4
_FEATURE_SHARE = 0.75


class Genetic(Design):
    """Breed codes for their accuracy on a third of the samples, which is held out.

    Crossover mixes two parents' columns, mutation flips an entry, and extension appends a
    column for a confused pair of classes. Every child is a valid code, and no column is
    trained twice.

    Parameters
    ----------
    initial : str, design or matrix, default="minimal"
        The first generation is this code, and copies of it with the codewords shuffled.
    budget : int, default=200
        The most columns to train, beyond those of `initial`.
    n_generations : int, default=40
        The most generations to breed.
    length_penalty : float, default=0.001
        The error that one more column must remove to be worth keeping.
    select_features : bool, default=False
        Whether each column's subset of the features evolves too (after Bagheri, Gao and Escalera).
    max_samples : int or None, default=2000
        About how many samples the search uses. None is all of them.
    random_state : int, RandomState instance or None, default=None
        None takes the classifier's.

    Attributes
    ----------
    errors_ : ndarray of shape (n_generations_bred + 1,)
        The held-out error of each generation's fittest code. The search chose by it, so it is
        optimistic.
    n_trained_ : int
        How many columns were trained.
    feature_masks_ : ndarray of shape (n_columns, n_features) or None
        Which features each column sees.
    """

    def __init__(
        self,
        *,
        initial: CodeLike = "minimal",
        budget: int = 200,
        n_generations: int = 40,
        length_penalty: float = 0.001,
        select_features: bool = False,
        max_samples: int | None = 2000,
        random_state: Seed = None,
    ) -> None:
        self.initial = initial
        self.budget = budget
        self.n_generations = n_generations
        self.length_penalty = length_penalty
        self.select_features = select_features
        self.max_samples = max_samples
        self.random_state = random_state

    def design(self, task: Task) -> Code:
        check_scalar(self.budget, "budget", Integral, min_val=0)
        check_scalar(self.n_generations, "n_generations", Integral, min_val=0)
        check_scalar(self.length_penalty, "length_penalty", Real, min_val=0)
        rng = generator(self.random_state, task.seed)
        trials = Trials(task, self.max_samples, rng, n_folds=3, held_out_weight=1.0)
        initial_codes = self._initial_codes(task, rng)
        limit = initial_codes[0].n_columns + self.budget
        # A long initial code must not spend the budget on its shuffled copies alone.
        affordable = _within(initial_codes, trials, initial_codes[0].n_columns + self.budget // 4)
        population = self._survivors([], affordable, trials)
        errors = [population[0].error]
        while len(errors) <= self.n_generations and len(trials.scores) < limit:
            children = [_child(population, rng) for _ in range(_POPULATION)]
            population = self._survivors(population, _within(children, trials, limit), trials)
            errors.append(population[0].error)
        self.errors_, self.n_trained_ = np.array(errors), len(trials.scores)
        self.feature_masks_ = population[0].code.feature_masks
        return population[0].code

    def _initial_codes(self, task: Task, rng: np.random.Generator) -> list[Code]:
        matrix = base_code_book(self.initial, task, "initial")
        initial_codes = []
        for index in range(_POPULATION):
            masks, share = None, _FEATURE_SHARE if index else 1.0
            if self.select_features:
                masks = random_masks(task, matrix.shape[1], share, rng)
            shuffled = rng.permutation(matrix) if index else matrix
            initial_codes.append(_canonical(Code.of_classes(shuffled, task.y, masks)))
        return initial_codes

    def _survivors(
        self, population: list["_Member"], codes: list[Code], trials: Trials
    ) -> list["_Member"]:
        """Judge the codes that are new, and return the fittest of all, the best first."""
        trials.learn(codes)
        members = {frozenset(column_keys(member.code)): member for member in population}
        for code in codes:
            if (key := frozenset(column_keys(code))) not in members:
                confusion = trials.confusion(code)
                members[key] = _Member(code, np.argwhere(confusion), confusion[confusion > 0])
        return sorted(
            members.values(), key=lambda one: one.error + self.length_penalty * one.code.n_columns
        )[:_POPULATION]


@dataclass(frozen=True)
class _Member:
    code: Code
    #: The pairs of classes that the code confuses, and the share of the samples lost to each.
    pairs: Array
    losses: Array

    @property
    def error(self) -> float:
        return float(self.losses.sum())

    def confused_pair(self, rng: np.random.Generator) -> Array:
        if not len(self.pairs):
            return rng.choice(len(self.code.matrix), 2, replace=False)
        return np.asarray(rng.choice(self.pairs, p=self.losses / self.error))


def _within(codes: list[Code], trials: Trials, limit: int) -> list[Code]:
    """Return the codes that can be judged with `limit` columns trained in all."""
    known, affordable = set(trials.scores), []
    for code in codes:
        if len(more := known.union(column_keys(code))) <= limit:
            known = more
            affordable.append(code)
    return affordable


def _child(population: list[_Member], rng: np.random.Generator) -> Code:
    # The population is sorted, so the lower of two indices wins a tournament.
    mother, father = (population[i] for i in rng.integers(len(population), size=(2, 2)).min(axis=1))
    child = crossover(mother.code, father.code, rng)
    if rng.random() < _MUTATION_RATE:
        child = mutated(child, mother.confused_pair(rng), rng)
    if rng.random() < _EXTENSION_RATE:
        child = extended(child, mother.confused_pair(rng), rng)
    return child


def crossover(mother: Code, father: Code, rng: np.random.Generator) -> Code:
    """Draw as many of the parents' columns as one has, and more until all codewords are opposed."""
    pool = concatenated([mother, father]).without_invalid_columns()
    order = rng.permutation(pool.n_columns)
    chosen = list(order[: mother.n_columns])
    first, second = np.nonzero(np.triu(pool.take(np.array(chosen)).opposition() == 0, 1))
    for column in order[mother.n_columns :]:
        unopposed = pool.matrix[first, column] * pool.matrix[second, column] >= 0
        if not unopposed.all():
            chosen.append(column)
            first, second = first[unopposed], second[unopposed]
    return pool.take(np.array(chosen))


def mutated(code: Code, pair: Array, rng: np.random.Generator) -> Code:
    """In one column, flip the sign of one of the pair or the use of features, if that is valid."""
    column = rng.integers(code.n_columns)
    if code.feature_masks is not None and rng.random() < 0.5:
        masks = code.feature_masks.copy()
        # About a tenth of the features change, so that a flip matters on wide data too.
        masks[column, rng.integers(masks.shape[1], size=masks.shape[1] // 10 + 1)] ^= True
        return _canonical(replace(code, feature_masks=masks)) if masks[column].any() else code
    matrix, codeword = code.matrix.copy(), rng.choice(pair)
    matrix[codeword, column] = -matrix[codeword, column] or rng.choice([-1, 1])
    mutant = _canonical(replace(code, matrix=matrix))
    return mutant if mutant.min_distance > 0 else code


def extended(code: Code, pair: Array, rng: np.random.Generator) -> Code:
    """Append a column that opposes the pair: alone, or within a copy of an existing column."""
    source = code.take(rng.integers(code.n_columns, size=1))
    column = source.matrix * np.int8(rng.integers(2))
    column[pair, 0] = rng.permutation([-1, 1])
    return _canonical(concatenated([code, replace(source, matrix=column)]))


def _canonical(code: Code) -> Code:
    """Make each column's first sign -1, so that it is known again, and drop invalid columns."""
    first_signs = code.matrix[(code.matrix != 0).argmax(axis=0), np.arange(code.n_columns)]
    return replace(code, matrix=code.matrix * -first_signs).without_invalid_columns()
