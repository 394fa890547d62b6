"""The steps from a table's rows to a classifier, and its answers to rows kept from them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Progress
from ecoc.codes import HECOC, CodeLike, Custom, DataFreeDesign, get_design
from ecoc.engine import Folds, class_sample, fit_rejection, with_class_weights
from ecoc.estimators import DecisionRule, LocalClassifier, Member, distances_from, fitted_clone
from ecoc.tabular._fitted import CodeSummary, FittedRecipe, HeldOut, ProbabilisticClassifier
from ecoc.tabular._splits import N_FOLDS, grouped_folds, stratified_sample
from ecoc.tabular._training import TrainingRows
from ecoc.tabular.encoder import TableEncoder
from ecoc.tabular.selection import Choice, Encoded, Fold, Options, Search, class_tree, fit_regions

#: Fifths of the rows are held out in turn until so many have been.
_ENOUGH_TEST_ROWS = 1400
#: From so many rows the search works on a sample, and a distance kernel gets regions.
#: Text, and many classes, have too few rows a class for either until much later.
_LARGE_TABLE, _LARGE_THIN_TABLE = 16_000, 50_000
_SAMPLE_ROWS, _MOST_TEST_ROWS = 5000, 5000
#: The search holds every column's scores, so for a longer code it works on fewer classes.
_MOST_COLUMNS = 800
#: On a large table a second model doubles the time, so it must save this share of the loss.
_LEAST_GAIN_OF_AVERAGING = 0.08
#: Regions go on to learn from the held-out rows, unless those are less than this share of all.
_NEGLIGIBLE_SHARE = 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class ChosenRecipe(FittedRecipe):
    choice: Choice


@dataclass(frozen=True, eq=False, kw_only=True)
class _Outcome:
    encoder: TableEncoder
    #: The rows that the classifier was fitted on.
    data: Encoded
    choice: Choice
    classifier: Any
    #: For each fold, the probabilities of its test rows.
    probabilities: list[Array]


@dataclass(frozen=True, kw_only=True)
class Recipe(Options):
    class_weight: dict[Any, float] | str | None = None
    reject: float | None = None
    #: Columns that the encoder must take as free text, and as categories.
    text: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()

    def fit(self, rows: TrainingRows, progress: Progress | None = None) -> ChosenRecipe:
        """Choose and fit a classifier, and answer held-out rows that had no say in the choice."""
        folds = self._folds(rows.classes, rows.groups, _ENOUGH_TEST_ROWS)
        is_thin = bool(self.text) or sparse.issparse(rows.X) or len(rows.labels) > 200
        is_large = len(rows.classes) >= (_LARGE_THIN_TABLE if is_thin else _LARGE_TABLE)
        if not folds:
            outcome = self._without_validation(rows)
        elif is_large:
            folds = [_with_fewer_test_rows(rows.groups, *folds[0], self.seed)]
            has_regions = self.tune and self.has_distance_kernel and self._is_plain
            fit = self._by_regions if has_regions else self._by_refitting
            outcome = fit(rows, folds, progress)
        elif self._is_plain and self._n_searched_classes(len(rows.labels)) == len(rows.labels):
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
        search = Search(self, encoded, self.widest_code(encoded[0].train), progress)
        sizes = [len(test) for _, test in folds]
        parts = np.repeat(np.arange(len(folds)), sizes)
        if len(folds) < 3:  # Each part is calibrated on the others, which should be most rows.
            groups = np.concatenate([fold.test.groups for fold in encoded])
            parts = np.unique(groups, return_inverse=True)[1] % N_FOLDS
        probabilities = np.split(search.probabilities(parts), np.cumsum(sizes)[:-1])
        encoder, data = self._encoded(rows, profile=True)
        choice, members = search.fitted(data)
        classifier = choice.assembled(members, data, self)
        return _Outcome(
            encoder=encoder,
            data=data,
            choice=choice,
            classifier=classifier,
            probabilities=probabilities,
        )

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
        return _Outcome(
            encoder=encoder,
            data=data,
            choice=choice,
            classifier=classifier,
            probabilities=probabilities,
        )

    def _by_regions(self, rows: TrainingRows, folds: Folds, progress: Progress | None) -> _Outcome:
        encoder, fold = self._encoded_fold(rows, *folds[0], profile=True)
        choice, gain = self._chosen_on(fold.train, progress)
        choice = choice.weightiest(2 if gain >= _LEAST_GAIN_OF_AVERAGING else 1)
        choice, members = fit_regions(choice, fold.train, self, progress)
        classifier = choice.assembled(members, fold.train, self)
        probabilities, test = [_answers(classifier, fold.test)], fold.test
        is_lacking = len(classifier.classes_) < len(rows.labels)
        if is_lacking or len(test.classes) >= _NEGLIGIBLE_SHARE * len(rows.classes):
            (progress or _ignore)("Adding the held-out rows", 0, 1)
            classifier.partial_fit(test.X.astype(np.float32), test.y, None, test.sample_weights)
        return _Outcome(
            encoder=encoder,
            data=fold.train,
            choice=choice,
            classifier=classifier,
            probabilities=probabilities,
        )

    def _without_validation(self, rows: TrainingRows) -> _Outcome:
        encoder, data = self._encoded(rows, profile=True)
        choice = self._untuned(data)
        classifier = self._fitted(choice, data)
        return _Outcome(
            encoder=encoder, data=data, choice=choice, classifier=classifier, probabilities=[]
        )

    def _chosen_on(self, data: Encoded, progress: Progress | None) -> tuple[Choice, float]:
        """Search on a bounded part of the rows. Also return what averaging gains."""
        # Other designs train columns themselves, and may split classes.
        code = self.widest_code(data) if self._has_plain_code else class_tree(0, self.seed)
        present = np.unique(data.classes)
        if (n_classes := self._n_searched_classes(len(data.labels))) < len(present):
            present = _close_classes(data, n_classes)
        part = data if len(present) == len(data.labels) else data.of_classes(present)
        if len(part.classes) > _SAMPLE_ROWS:
            part = part.take(stratified_sample(part.classes, _SAMPLE_ROWS, self.seed))
        if not (folds := self._folds(part.classes, part.groups, _ENOUGH_TEST_ROWS // 2)):
            return self._untuned(data), 0.0
        if len(present) < len(data.labels) and isinstance(get_design(code), Custom):
            code = "ova"  # The user's matrix is for all the classes.
        search = Search(self, [Fold(part.take(a), part.take(b)) for a, b in folds], code, progress)
        choice = search.choice()
        return choice if self.is_code_open else replace(
            choice, code=self.code
        ), search.gain_of_averaging()

    def _untuned(self, data: Encoded) -> Choice:
        settings = replace(self, tune=False).settings(data)
        return Choice(settings=settings, weights=np.ones(1), code=self.code)

    def _fitted(self, choice: Choice, data: Encoded, progress: Progress | None = None) -> Any:
        (progress or _ignore)("Fitting", 0, 1)
        folds = self._folds(data.classes, data.groups, _ENOUGH_TEST_ROWS)
        estimator = choice.estimator(data, self, folds)
        fitted = fitted_clone(estimator, data.X, data.y, data.sample_weights, data.groups)
        # Afterwards the folds mean nothing, and would only swell the model file.
        bare = choice.estimator(data, self).get_params(deep=False)
        for member in _members(fitted):
            if hasattr(member.classifier, "calibration_cv"):
                member.classifier.set_params(calibration_cv=N_FOLDS)
        return fitted.set_params(**bare) if hasattr(fitted, "members_") else fitted

    def _described(self, outcome: _Outcome, rows: TrainingRows, folds: Folds) -> ChosenRecipe:
        members = sorted(_members(outcome.classifier), key=lambda member: -member.weight)
        first, data = members[0], outcome.data
        has_regions = isinstance(first.classifier, LocalClassifier)
        tree = getattr(first.classifier, "code_", None)
        if not isinstance(tree, HECOC):
            few = data.take(class_sample(data.classes, 32, np.random.default_rng(self.seed)))
            tree = class_tree(0, self.seed).fit(first.features(few.X), few.classes)
        learned = [(one.weight, one.metric.importances) for one in members if one.metric]
        settings = outcome.choice.in_words()
        if not self.is_code_open:
            settings = {k: v for k, v in settings.items() if k not in ("code", "neighbours")}
        return ChosenRecipe(
            encoder=outcome.encoder,
            classifier=outcome.classifier,
            rule=None if self.reject is None else self._rule(outcome, rows, folds, self.reject),
            held_out=_held_out(folds, outcome.probabilities),
            settings=settings,
            importances=sum(w * own for w, own in learned) if first.metric else None,  # type: ignore[arg-type]
            separability=tree.separability_,
            linkage=tree.linkage_,
            code=_typical_code(first.classifier)
            if has_regions
            else CodeSummary.of(first.classifier),
            choice=outcome.choice,
        )

    def _rule(
        self, outcome: _Outcome, rows: TrainingRows, folds: Folds, share: float
    ) -> DecisionRule:
        X = outcome.data.X
        if X.shape[0] < len(rows.classes):
            X = outcome.data.like(outcome.encoder, rows).X
        tops = [probabilities.max(axis=1) for probabilities in outcome.probabilities]
        rejection = fit_rejection(X, rows.classes, folds, tops, share)
        return DecisionRule.from_parts(outcome.classifier, rejection, share, rows.unknown_label)

    def _encoded(self, rows: TrainingRows, profile: bool = False) -> tuple[TableEncoder, Encoded]:
        encoder = TableEncoder(text=self.text, categories=self.categories, profile=profile)
        class_weights = None
        if self.class_weight is not None:
            class_weights = np.ones(len(rows.labels))
            weights = with_class_weights(rows.weights, self.class_weight, rows.labels, rows.classes)
            class_weights[rows.classes] = (
                weights if rows.weights is None else weights / rows.weights
            )  # type: ignore[operator]
        return encoder, Encoded.of(encoder, rows, class_weights)

    def _encoded_fold(
        self, rows: TrainingRows, train: Array, test: Array, profile: bool = False
    ) -> tuple[TableEncoder, Fold]:
        encoder, data = self._encoded(rows.take(train), profile)
        return encoder, Fold(data, data.like(encoder, rows.take(test)))

    def _folds(self, classes: Array, groups: Array, enough: int) -> Folds:
        return grouped_folds(classes, groups, self.seed, enough)

    def _n_searched_classes(self, n_classes: int) -> int:
        return (
            n_classes if _n_columns(self.code, n_classes) <= _MOST_COLUMNS else min(n_classes, 40)
        )

    @property
    def _has_plain_code(self) -> bool:
        return isinstance(get_design(self.code), DataFreeDesign | HECOC | Custom)

    @property
    def _is_plain(self) -> bool:
        """Whether the search's own code and decoder are the final ones."""
        return (
            self._has_plain_code and isinstance(self.decoder, str) and self.decoder == "likelihood"
        )


def _n_columns(code: CodeLike, n_classes: int) -> int:
    design = get_design(code)
    if isinstance(design, DataFreeDesign):
        return int(design.fit(np.zeros((n_classes, 1)), np.arange(n_classes)).n_columns_)
    return 4 * n_classes


def _close_classes(data: Encoded, n_classes: int) -> Array:
    """Return the classes around the largest: they are as hard to tell apart as all of them."""
    counts = np.bincount(data.classes)
    present = np.flatnonzero(counts)
    entries = 1 / counts[data.classes], (data.classes, np.arange(len(data.classes)))
    means = (sparse.csr_matrix(entries) @ data.X)[present]
    centre = means[counts[present].argmax()]
    distances = distances_from(
        means, centre.toarray().ravel() if sparse.issparse(centre) else centre
    )
    return np.sort(present[np.argsort(distances, kind="stable")[:n_classes]])


def _with_fewer_test_rows(
    groups: Array, train: Array, test: Array, seed: int
) -> tuple[Array, Array]:
    """Give whole groups back to training, until not many more test rows are left than needed."""
    numbers = np.unique(groups[test], return_inverse=True)[1]
    ranks = np.random.default_rng(seed).permutation(numbers.max() + 1)[numbers]
    n_wanted = min(len(groups) // 10, _MOST_TEST_ROWS)
    n_kept = max(np.searchsorted(np.bincount(ranks).cumsum(), n_wanted) + 1, 200)
    return np.sort(np.append(train, test[ranks >= n_kept])), test[ranks < n_kept]


def _answers(classifier: Any, data: Encoded) -> Array:
    probabilities = np.zeros((len(data.classes), len(data.labels)))
    columns = np.searchsorted(data.labels, classifier.classes_)
    probabilities[:, columns] = classifier.predict_proba(data.X)
    return probabilities


def _held_out(folds: Folds, probabilities: list[Array]) -> HeldOut | None:
    if not folds:
        return None
    return HeldOut(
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


def _members(classifier: Any) -> list[Member]:
    plain = [Member(metric=None, classifier=classifier, weight=1.0)]
    return getattr(classifier, "members_", plain)


def _typical_code(local: LocalClassifier) -> CodeSummary:
    richest = max(local.regions_.classifiers, key=lambda one: len(one.classes_))
    return CodeSummary.of(_members(richest)[0].classifier)


def _prefixed(progress: Progress | None, stage: str) -> Progress | None:
    if progress is None:
        return None
    return lambda activity, done, total: progress(f"{stage}: {activity}", done, total)


def _ignore(*_: object) -> None:
    pass
