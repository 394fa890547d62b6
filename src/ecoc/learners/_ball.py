"""SVDD balls without the estimator, whose set-up costs far more than solving a small one."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix
from ecoc.learners._svdd import SVDD
from ecoc.solver import Expansion, Kernel


@dataclass(frozen=True, eq=False, kw_only=True)
class Ball:
    kernel: Kernel
    #: The number of features, or of samples under a precomputed kernel.
    width: int
    support: Array
    #: None under a precomputed kernel.
    vectors: Matrix | None
    coef: Array
    centre_norm: float
    radius: float
    #: The squared distance up to which the solver cannot tell a sample from the boundary.
    boundary: float

    def centre(self) -> Expansion:
        """Return the function that gives a sample's inner product with the centre."""
        size = len(self.coef)
        return Expansion(
            kernel=self.kernel,
            vectors=self.vectors,
            support=self.support,
            coef=sparse.csc_array((self.coef, np.arange(size), [0, size]), shape=(size, 1)),
            intercept=np.zeros(1),
            use_float32=False,
        )

    def as_svdd(self, *, nu: float, C: float | None) -> SVDD:
        """Return the fitted estimator, given the options that the ball was fitted with."""
        svdd = SVDD(nu=nu, C=C, kernel=self.kernel.name, gamma=self.kernel.gamma)
        svdd.n_features_in_ = self.width
        svdd._set_ball(self.centre(), self.centre_norm, self.radius**2, self.boundary)
        if self.vectors is None:
            svdd.constant_diagonal_, svdd.training_diagonal_ = None, np.empty(0)
        return svdd
