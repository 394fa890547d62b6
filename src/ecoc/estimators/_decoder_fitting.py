"""Fitting another decoder to the columns of a fitted classifier."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ecoc._typing import Matrix
from ecoc._validation import seed_of
from ecoc.engine import FittedCode, checked_labels, fit_decoding, make_task, with_class_weights

if TYPE_CHECKING:
    from ecoc.estimators._classifier import ECOCClassifier


def with_fitted_decoder(
    classifier: "ECOCClassifier", fitted: FittedCode, X: Matrix, y: Any
) -> FittedCode:
    """Return `fitted`, the classifier's code with another decoder, once that has learnt."""
    y = checked_labels(y, X.shape[0])
    if len(strays := y[~np.isin(y, classifier.classes_)]):
        raise ValueError(f"y holds {strays.tolist()[0]!r}, which is not one of classes_.")
    classes = np.searchsorted(classifier.classes_, y)
    like_training = len(y) == classifier.n_samples_fit_ and np.isin(classifier.classes_, y).all()
    if fitted.decoder.learns_from == "training" or not like_training:
        scores = fitted.columns.scores(X, classifier.n_jobs)
        weights = with_class_weights(None, classifier.class_weight, classifier.classes_, classes)
        codewords = fitted.likeliest_codewords(scores, classes)
        return fitted.with_fitted_decoder(scores, codewords, weights)
    # On the training samples, the columns' own scores are too good to learn from.
    task = make_task(
        X,
        y,
        classifier.estimator,
        class_weight=classifier.class_weight,
        seed=seed_of(classifier.random_state),
        n_jobs=classifier.n_jobs,
    )
    code = fitted.code_for(X, classes, classifier.n_jobs)
    return replace(fitted, decoder=fit_decoding(task, code, fitted.columns, fitted.decoder).decoder)
