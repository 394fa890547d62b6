"""Classes laid out so that a particular code should help, and a way to score codes on them."""

import numpy as np

from ecoc import ECOCClassifier, Logistic


def spots(centres, classes, per_spot=30, spread=0.15, seed=0):
    """Return a Gaussian spot at each centre; a class may own several."""
    centres = np.asarray(centres, dtype=float).reshape(len(classes), -1)
    spot = np.arange(len(classes) * per_spot) % len(classes)
    noise = np.random.default_rng(seed).normal(size=(len(spot), centres.shape[1]))
    return centres[spot] + spread * noise, np.asarray(classes)[spot]


def chequers(seed=0):
    """Three classes of three spots each on a grid: no line separates any two classes."""
    grid = [(i, j) for i in range(3) for j in range(3)]
    return spots(grid, [(i + j) % 3 for i, j in grid], seed=seed)


def on_a_line(seed=0):
    """Six long, staggered bars in a row: a line cannot cut a middle one off from all the others."""
    centres = [(place, place % 2) for place in range(6)]
    return spots(centres, [3, 0, 5, 1, 4, 2], per_spot=40, spread=[0.15, 1], seed=seed)


def fitted(code, layout, learner=None):
    return ECOCClassifier(learner or Logistic(C=100), code=code, n_jobs=1).fit(*layout(seed=0))


def accuracy(code, layout, learner=None):
    """Fit on one draw from the layout, and score on another."""
    return fitted(code, layout, learner).score(*layout(seed=1))
