"""The classifier that chooses its own C, gamma and code by cross-validation."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from inspect import signature
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ecoc._typing import Array, ClassWeight, Jobs, MatrixLike, Progress, Seed
from ecoc.codes import CodeLike, get_design
from ecoc.decoding import DecoderLike
from ecoc.engine import CV, Task
from ecoc.estimators._base import CodeMetaEstimator, offered_if
from ecoc.estimators._classifier import ECOCClassifier
from ecoc.estimators._grid import Grid
from ecoc.estimators._paths import with_learner
from ecoc.estimators._search import Candidate, Scorer, Search, accuracy
from ecoc.learners import LearnerLike


def _has_probabilities(search: "ECOCClassifierCV") -> bool:
    unfitted = ECOCClassifier(search.estimator, calibration_cv=search.calibration_cv)
    return callable(vars(search).get("best_estimator_", unfitted).predict_proba)


class ECOCClassifierCV(CodeMetaEstimator):
    """An `ECOCClassifier` whose C, gamma and code are chosen by cross-validation.

    All folds, codes and values of C at one gamma share a kernel cache, and each C starts from the
    solution for the one below. A code that depends on the data is designed inside each fold.

    Parameters
    ----------
    estimator : classifier, default=None
        ``SVM()``, ``Logistic()``, or a scikit-learn classifier or pipeline. None is ``SVM()``.
    Cs : list of float, default=None
        None is the powers of ten from 0.1 to 1000 for a learner with a kernel width, and from 0.01
        to 100 for any other that has a C. While an end does best, up to two more are tried.
    gammas : list of float, default=None
        None is the learner's own gamma times 1/16, 1/4, 1 and 4 for an rbf kernel, and the like
        for other kernels. While an end does best, up to three more are tried.
    codes : list, default=("hecoc",)
        Each is anything that `ECOCClassifier` takes as its ``code``.
    cv : int, splitter or iterable of splits, default=5
        A number means shuffled, stratified folds, in which every class is always trained on.
    scoring : str or callable, default=None
        A scikit-learn scorer or its name. None is accuracy.
    refit : bool, default=True
        Whether to fit the best candidate on all rows, which prediction needs.
    decoder, calibration_cv, class_weight, n_jobs, random_state, verbose
        As in `ECOCClassifier`. `calibration_cv` applies to the refitted model.

    Attributes
    ----------
    best_params_ : dict
        Has "code", and "C" and "gamma" if they were searched. Ties go to the earliest candidate.
    best_score_ : float
        Its mean score over the folds. Being the best of several, this is optimistic.
    best_index_ : int
        Its place in `cv_results_`.
    cv_results_ : dict
        Parameters, scores by fold, means, deviations and ranks, named as in ``GridSearchCV``.
    best_estimator_ : ECOCClassifier
        Only with ``refit=True``.
    classes_ : ndarray of shape (n_classes,)
    n_splits_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had column names.
    """

    _splitter_option = "cv"

    def __init__(
        self,
        estimator: LearnerLike | None = None,
        *,
        Cs: Iterable[float] | None = None,
        gammas: Iterable[float | str] | None = None,
        codes: Sequence[CodeLike] = ("hecoc",),
        cv: CV = 5,
        scoring: str | Callable[..., float] | None = None,
        refit: bool = True,
        decoder: DecoderLike = "likelihood",
        calibration_cv: CV | None = None,
        class_weight: ClassWeight = None,
        n_jobs: Jobs = "auto",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.Cs = Cs
        self.gammas = gammas
        self.codes = codes
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.decoder = decoder
        self.calibration_cv = calibration_cv
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        progress: Progress | None = None,
        **params: Any,
    ) -> Self:
        """Score every candidate, then fit the best on all rows.

        The arguments are those of `ECOCClassifier.fit`. `sample_weight` also weights the scores.
        """
        codes = _checked_codes(self.codes)
        task = self.make_task(X, y, sample_weight, progress=progress, **params)
        grid = Grid.of(task, self.estimator, self.Cs, self.gammas)
        search = Search(task, grid, codes, [self.decoder], self.cv, self._scorer(task.labels))
        results = _results(search.run())
        index = int(results["rank_test_score"].argmin())
        if self.refit:
            self.best_estimator_ = self._refitted(task, grid, results["params"][index])
        else:
            self.__dict__.pop("best_estimator_", None)
        self.cv_results_, self.n_splits_, self.best_index_ = results, len(search.folds), index
        self.best_params_ = results["params"][index]
        self.best_score_ = float(results["mean_test_score"][index])
        self._record_input(task)
        return self

    def _scorer(self, labels: Array) -> Scorer:
        if self.scoring is None or self.scoring == "accuracy":
            return accuracy
        from sklearn.metrics import get_scorer, log_loss, make_scorer  # Slow to import.

        if self.scoring == "neg_log_loss":  # The named scorer fails on a fold that lacks a class.
            options = {"greater_is_better": False, "response_method": "predict_proba"}
            return partial(_apply, make_scorer(log_loss, labels=labels, **options))
        if not (isinstance(self.scoring, str) or callable(self.scoring)):
            raise ValueError(f"scoring must be one scorer or its name; got {self.scoring!r}.")
        return partial(_apply, get_scorer(self.scoring))

    def _refitted(self, task: Task, grid: Grid, best: dict[str, Any]) -> ECOCClassifier:
        learner = grid.learner(best.get("C"), best.get("gamma"))
        shared = "decoder", "calibration_cv", "class_weight", "n_jobs", "random_state", "verbose"
        options = {name: getattr(self, name) for name in shared}
        classifier = ECOCClassifier(learner, code=best["code"], **options)
        return classifier.fit_task(with_learner(task, learner))

    def _best(self) -> ECOCClassifier:
        advice = "This %(name)s has no model to predict with. Call fit, with refit=True."
        check_is_fitted(self, "best_estimator_", msg=advice)
        return self.best_estimator_

    def predict(self, X: MatrixLike) -> Array:
        """Return the refitted classifier's label for each row."""
        return self._best().predict(X)

    def decision_function(self, X: MatrixLike) -> Array:
        """Return the refitted classifier's `ECOCClassifier.decision_function`."""
        return self._best().decision_function(X)

    @offered_if(_has_probabilities)
    def predict_proba(self, X: MatrixLike) -> Array:
        """Return the refitted classifier's class probabilities."""
        return self._best().predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score the refitted classifier by `scoring`."""
        best = self._best()
        scorer = self._scorer(self.classes_)
        if scorer is accuracy:  # It would not check y.
            return float(best.score(X, y, sample_weight))
        return scorer(best, X, y, sample_weight)


def _checked_codes(given: Any) -> list[CodeLike]:
    codes = list(given) if isinstance(given, list | tuple) else [given]
    if not codes:
        raise ValueError('codes is empty. Name at least one code, such as ["hecoc"].')
    for code in codes:
        get_design(code)
    return codes


def _results(candidates: list[Candidate]) -> dict[str, Any]:
    """Lay out the scores as ``GridSearchCV`` does."""
    params = [candidate.params for candidate in candidates]
    scores = np.array([candidate.scores for candidate in candidates])
    means = scores.mean(axis=1)
    if np.isnan(means).all():
        raise ValueError(
            "The score is undefined on some fold for every candidate. Use a scoring that "
            "suits rare classes, or fewer folds."
        )
    return {
        "params": params,
        **{f"param_{name}": [one[name] for one in params] for name in params[0]},
        **{f"split{fold}_test_score": column for fold, column in enumerate(scores.T)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": (1 + np.searchsorted(np.sort(-means), -means)).astype(np.int32),
    }


def _apply(scorer: Any, classifier: ECOCClassifier, X: Any, y: Any, weights: Any) -> float:
    """Score with the weights, unless the scorer is a plain function that takes none."""
    weighs = hasattr(scorer, "set_score_request") or "sample_weight" in signature(scorer).parameters
    options = {"sample_weight": weights} if weighs and weights is not None else {}
    return float(scorer(classifier, X, y, **options))
