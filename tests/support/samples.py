"""Small, seeded classification problems."""

import numpy as np


def blobs(n_classes=4, per_class=20, n_features=3, spread=0.5, seed=0):
    """Return shuffled Gaussian classes. Every `seed` draws around the same centres."""
    centres = np.random.default_rng(1).normal(size=(n_classes, n_features))
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_classes * per_class) % n_classes)
    return centres[y] + spread * rng.normal(size=(len(y), n_features)), y
