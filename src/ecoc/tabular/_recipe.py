"""The steps from a table's rows to a classifier, and its answers to rows kept from them."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ecoc._typing import Array, Progress, is_sparse
from ecoc.codes import HECOC, CodeLike, Custom, DataFreeDesign, get_design
from ecoc.engine import Folds, class_factors, fit_rejection
from ecoc.estimators import DecisionRule, fitted_clone
from ecoc.tabular._encoder import TableEncoder
from ecoc.tabular._fitted import CodeSummary, FittedRecipe, HeldOutAnswers, ProbabilisticClassifier
from ecoc.tabular._selection import (
    ChosenModel,
    Encoded,
    Fold,
    ModelSearch,
    RegionSearch,
    SearchOptions,
    class_tree,
    importances_of,
    is_short,
    members_of,
    searched_part,
    tree_of,
    trust_margins_within,
    typical_code,
    weighed,
    with_fewer_test_rows,
)
from ecoc.tabular._splits import N_FOLDS, grouped_folds
from ecoc.tabular._training import TrainingRows

#: Fifths of the rows are held out in turn until so many have been.
_ENOUGH_TEST_ROWS = 1400
#: From so many rows the search works on a sample, and a distance kernel gets regions.
#: Text, and many classes, have too few rows a class for either until much later.
_LARGE_TABLE, _LARGE_THIN_TABLE = 16_000, 50_000
#: Regions go on to learn from the held-out rows, unless those are less than this share of all.
_NEGLIGIBLE_SHARE = 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class ChosenRecipe(FittedRecipe):
    choice: ChosenModel


@dataclass(frozen=True, eq=False)
class _Outcome:
    encoder: TableEncoder
    #: The rows that the classifier was fitted on.
    data: Encoded
    choice: ChosenModel
    classifier: Any
    #: For each fold, the probabilities of its test rows.
    probabilities: list[Array]

    def encoded(self, rows: TrainingRows) -> Encoded:
        """Return all of the table's rows, of which `data` may lack the held-out ones."""
        is_whole = len(self.data.classes) == len(rows.classes)
        return self.data if is_whole else self.data.like(self.encoder, rows)


@dataclass(frozen=True, kw_only=True)
class Recipe(SearchOptions):
    class_weight: Any = None
    reject: float | None = None
    #: Columns that the encoder must take as free text, and as categories.
    text: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()

    def fit(self, rows: TrainingRows, progress: Progress | None = None) -> ChosenRecipe:
        """Choose and fit a classifier, and answer held-out rows that had no say in the choice."""
        folds = self._folds(rows.classes, rows.groups, _ENOUGH_TEST_ROWS)
        is_thin = bool(self.text) or is_sparse(rows.X) or len(rows.labels) > 200
        is_large = len(rows.classes) >= (_LARGE_THIN_TABLE if is_thin else _LARGE_TABLE)
        if not folds:
            outcome = self._without_validation(rows)
        elif is_large:
            folds = [with_fewer_test_rows(rows.groups, *folds[0], self.seed)]
            fit = self._by_regions if self._allows_regions else self._by_refitting
            outcome = fit(rows, folds, progress)
        elif (
            self._is_plain
            and is_short(self.code, len(rows.labels))
            and _n_groups(rows.groups, folds) > 1  # The search answers each by the others.
        ):
            outcome = self._by_search(rows, folds, progress)
        else:
            outcome = self._by_refitting(rows, folds, progress)
        return self._described(outcome, rows, folds)

    def refit(
        self, fitted: ChosenRecipe, rows: TrainingRows
    ) -> tuple[TableEncoder, ProbabilisticClassifier]:
        """Fit on other rows with the settings that `fitted` chose, without any search."""
        encoder, data = self._encoded(rows)
        return encoder, self._fitted(fitted.choice, data)

    def _by_search(self, rows: TrainingRows, folds: Folds, progress: Progress | None) -> _Outcome:
        """Let one cross-validation serve for tuning, calibration and assessment."""
        encoded = [self._encoded_fold(rows, *fold)[1] for fold in folds]
        search = ModelSearch(self, encoded, self.widest_code(encoded[0].train), progress)
        sizes = [len(test) for _, test in folds]
        parts = np.repeat(np.arange(len(folds)), sizes)
        if len(folds) < 3:  # Each part is calibrated on the others, which should be most rows.
            groups = np.concatenate([fold.test.groups for fold in encoded])
            parts = np.unique(groups, return_inverse=True)[1] % N_FOLDS
        probabilities = np.split(search.probabilities(parts), np.cumsum(sizes)[:-1])
        encoder, data = self._encoded(rows, profile=True)
        choice, members = search.fitted(data)
        classifier = choice.assembled(members, data, self)
        return _Outcome(encoder, data, choice, classifier, probabilities)

    def _by_refitting(
        self, rows: TrainingRows, folds: Folds, progress: Progress | None
    ) -> _Outcome:
        """Search and fit anew for each fold, where the search cannot stand for the classifier."""
        probabilities = []
        for number, (train, test) in enumerate(folds, start=1):
            stage = _prefixed(progress, f"Held-out trial {number} of {len(folds)}")
            fold = self._encoded_fold(rows, train, test)[1]
            choice = self._chosen_on(fold.train, stage)[0].weightiest(1)
            probabilities.append(_answers(self._fitted(choice, fold.train, stage), fold.test))
        encoder, data = self._encoded(rows, profile=True)
        if len(folds) > 1:
            choice = self._chosen_on(data, progress)[0].weightiest(1)
        classifier = self._fitted(choice, data, progress)
        return _Outcome(encoder, data, choice, classifier, probabilities)

    def _by_regions(self, rows: TrainingRows, folds: Folds, progress: Progress | None) -> _Outcome:
        encoder, fold = self._encoded_fold(rows, *folds[0], profile=True)
        large = replace(self, is_large=True)
        search = partial(large._chosen_on, fold.train, progress)
        choice, members = RegionSearch(large, fold.train, progress).fitted(search)
        for member in members:
            trust_margins_within(member.classifier, fold.train)
        choice, members, probabilities = weighed(choice, members, test := fold.test)
        classifier = choice.assembled(members, fold.train, self)
        is_lacking = len(classifier.classes_) < len(rows.labels)
        if is_lacking or len(test.classes) >= _NEGLIGIBLE_SHARE * len(rows.classes):
            (progress or _ignore)("Adding the held-out rows", 0, 1)
            classifier.partial_fit(test.X.astype(np.float32), test.y, None, test.sample_weights)
        return _Outcome(encoder, fold.train, choice, classifier, [probabilities])

    def _without_validation(self, rows: TrainingRows) -> _Outcome:
        encoder, data = self._encoded(rows, profile=True)
        choice = self._untuned(data)
        classifier = self._fitted(choice, data)
        return _Outcome(encoder, data, choice, classifier, [])

    def _chosen_on(self, data: Encoded, progress: Progress | None) -> tuple[ChosenModel, float]:
        """Search on a bounded part of the rows. Also return what averaging gains."""
        # Other designs train columns themselves, and may split classes.
        code = self.widest_code(data) if self._has_plain_code else class_tree(0, self.seed)
        part = searched_part(data, self.code, self.seed)
        if not (folds := self._folds(part.classes, part.groups, _ENOUGH_TEST_ROWS // 2)):
            return self._untuned(data), 1.0
        if len(part.labels) < len(data.labels) and isinstance(get_design(code), Custom):
            code = "ova"  # The user's matrix is for all the classes.
        search = ModelSearch(
            self, [Fold(part.take(a), part.take(b)) for a, b in folds], code, progress
        )
        choice = search.choice() if self.is_code_open else replace(search.choice(), code=self.code)
        return choice, search.gain_of_averaging()

    def _untuned(self, data: Encoded) -> ChosenModel:
        settings = replace(self, tune=False).settings(data)
        return ChosenModel(settings=settings, weights=np.ones(1), code=self.code)

    def _fitted(self, choice: ChosenModel, data: Encoded, progress: Progress | None = None) -> Any:
        (progress or _ignore)("Fitting", 0, 1)
        folds = self._folds(data.classes, data.groups, _ENOUGH_TEST_ROWS)
        if len(np.unique(data.classes)) < len(data.labels):
            choice = replace(choice, code=_by_label(choice.code, data.labels))
        estimator = choice.estimator(data, self, folds)
        fitted = fitted_clone(estimator, data.X, data.y, data.sample_weights, data.groups)
        # Afterwards the folds mean nothing, and would only swell the model file.
        bare = choice.estimator(data, self).get_params(deep=False)
        for member in members_of(fitted):
            if hasattr(member.classifier, "calibration_cv"):
                member.classifier.set_params(calibration_cv=N_FOLDS)
        return fitted.set_params(**bare) if hasattr(fitted, "members_") else fitted

    def _described(self, outcome: _Outcome, rows: TrainingRows, folds: Folds) -> ChosenRecipe:
        is_lacking = len(np.unique(outcome.data.classes)) < len(rows.labels)
        data = outcome.encoded(rows) if is_lacking else outcome.data
        tree = tree_of(outcome.classifier, data, self.seed)
        settings, code = outcome.choice.in_words(), typical_code(outcome.classifier)
        if not self.is_code_open:
            settings = {k: v for k, v in settings.items() if k not in ("code", "neighbours")}
        return ChosenRecipe(
            encoder=outcome.encoder,
            classifier=outcome.classifier,
            rule=None if self.reject is None else self._rule(outcome, rows, folds, self.reject),
            held_out=_held_out(folds, outcome.probabilities),
            settings=settings,
            importances=importances_of(outcome.classifier),
            separability=tree.separability_,
            linkage=tree.linkage_,
            code=None if code is None else CodeSummary.of(code),
            choice=outcome.choice,
        )

    def _rule(
        self, outcome: _Outcome, rows: TrainingRows, folds: Folds, share: float
    ) -> DecisionRule:
        tops = [probabilities.max(axis=1) for probabilities in outcome.probabilities]
        rejection = fit_rejection(outcome.encoded(rows).X, rows.classes, folds, tops, share)
        return DecisionRule.from_parts(outcome.classifier, rejection, share, rows.unknown_label)

    def _encoded(self, rows: TrainingRows, profile: bool = False) -> tuple[TableEncoder, Encoded]:
        encoder = TableEncoder(text=self.text, categories=self.categories, profile=profile)
        class_weights = None
        if self.class_weight is not None:
            totals = np.bincount(rows.classes, rows.weights, len(rows.labels))
            class_weights = np.where(
                totals > 0, class_factors(self.class_weight, rows.labels, totals), 1
            )
        return encoder, Encoded.of(encoder, rows, class_weights)

    def _encoded_fold(
        self, rows: TrainingRows, train: Array, test: Array, profile: bool = False
    ) -> tuple[TableEncoder, Fold]:
        encoder, data = self._encoded(rows.take(train), profile)
        return encoder, Fold(data, data.like(encoder, rows.take(test)))

    def _folds(self, classes: Array, groups: Array, enough: int) -> Folds:
        """Hold out enough rows, and from several groups: one says little about the next."""
        folds = grouped_folds(classes, groups, self.seed)
        for n in range(1, len(folds)):
            n_rows = sum(len(test) for _, test in folds[:n])
            if n_rows >= enough and _n_groups(groups, folds[:n]) >= N_FOLDS:
                return folds[:n]
        return folds

    @property
    def _allows_regions(self) -> bool:
        # A region has only some of the classes, and the user's own code is for all of them.
        is_own_code = isinstance(get_design(self.code), Custom)
        return self.tune and self.has_distance_kernel and self._is_plain and not is_own_code

    @property
    def _has_plain_code(self) -> bool:
        return isinstance(get_design(self.code), DataFreeDesign | HECOC | Custom)

    @property
    def _is_plain(self) -> bool:
        """Whether the search's own code and decoder are the final ones."""
        return (
            self._has_plain_code and isinstance(self.decoder, str) and self.decoder == "likelihood"
        )


def _n_groups(groups: Array, folds: Folds) -> int:
    return sum(len(pd.unique(groups[test])) for _, test in folds)


def _by_label(code: CodeLike, labels: Array) -> CodeLike:
    """Name the rows of a user's matrix, so that it also serves a fold that lacks a class."""
    design = get_design(code)
    is_matrix = isinstance(design, Custom) and isinstance(design.code, np.ndarray | list | tuple)
    if is_matrix and len(matrix := pd.DataFrame(design.get_params()["code"])) == len(labels):
        return matrix.set_axis(labels)
    return code


def _answers(classifier: Any, data: Encoded) -> Array:
    return data.for_all_labels(classifier.predict_proba(data.X), classifier.classes_)


def _held_out(folds: Folds, probabilities: list[Array]) -> HeldOutAnswers | None:
    if not folds:
        return None
    return HeldOutAnswers(
        rows=np.concatenate([test for _, test in folds]),
        probabilities=np.vstack(probabilities),
        folds=np.repeat(np.arange(len(folds)), [len(part) for part in probabilities]),
        method=_method(folds),
    )


def _method(folds: Folds) -> str:
    train, test = folds[0]
    if sum(len(one) for _, one in folds) > 0.9 * (len(train) + len(test)):
        return f"{len(folds)}-fold cross-validation"
    return f"{len(folds)} random splits" if len(folds) > 1 else "one random split"


def _prefixed(progress: Progress | None, stage: str) -> Progress | None:
    if progress is None:
        return None
    return lambda activity, done, total: progress(f"{stage}: {activity}", done, total)


def _ignore(*_: object) -> None:
    pass
