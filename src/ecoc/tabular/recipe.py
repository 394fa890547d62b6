"""The steps from a table's rows to a classifier, and its answers to rows kept from them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.codes import HECOC, Custom, DataFreeDesign, get_design
from ecoc.estimators import DecisionRule, ECOCClassifier, ECOCClassifierCV
from ecoc.estimators.grid import Grid
from ecoc.tabular.encoder import TableEncoder
from ecoc.tabular.fitted import CodeSummary, FittedRecipe, HeldOut, ProbabilisticClassifier
from ecoc.tabular.splits import N_FOLDS, grouped_folds, stratified_sample
from ecoc.tabular.training import TrainingRows

#: Up to this size every row is held out in turn; a larger table holds out one fold.
_CROSS_VALIDATED_ROWS = 2000
#: Tuning works on a sample of this size.
_TUNING_ROWS, _TUNING_FOLDS = 5000, 3
#: Tuning and calibration use no more folds than it takes to hold out so many rows.
_TUNING_TEST_ROWS, _CALIBRATION_TEST_ROWS = 2000, 3000


@dataclass(frozen=True, kw_only=True)
class Recipe:
    learner: Any
    #: The names of the learner's parameters that the user set, which tuning must leave alone.
    fixed: frozenset[str] = frozenset()
    code: Any = "hecoc"
    decoder: Any = "likelihood"
    tune: bool = True
    metric: str = "auto"
    class_weight: dict[Any, float] | str | None = None
    reject: float | None = None
    n_jobs: Jobs = "auto"
    seed: int = 0
    #: Columns that the encoder must take as free text, and as categories.
    text: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()

    def fit(self, rows: TrainingRows, progress: Progress | None = None) -> FittedRecipe:
        """Answer held-out rows by following the recipe without them, then follow it on all."""
        held_out, recipe = self._assessed(rows, progress)
        encoder = TableEncoder().fit(rows.X)
        encoded = encoder.transform(rows.X)
        classifier, rule = recipe._followed(encoded, rows, progress, self.reject)
        tree = classifier.code_
        if not isinstance(tree, HECOC):
            tree = HECOC().fit(encoded, rows.classes)
        options = classifier.estimator.get_params()
        used = ["C", "gamma"] if options.get("kernel") in ("rbf", "poly") else ["C"]
        return FittedRecipe(
            encoder=encoder,
            classifier=classifier,
            rule=rule,
            held_out=held_out,
            settings={name: options[name] for name in used if name in options},
            importances=None,
            separability=tree.separability_,
            linkage=tree.linkage_,
            code=CodeSummary.of(classifier),
        )

    def refit(
        self, fitted: FittedRecipe, rows: TrainingRows
    ) -> tuple[TableEncoder, ProbabilisticClassifier]:
        """Fit on other rows with the settings that `fitted` chose, without any search."""
        assert isinstance(fitted.classifier, ECOCClassifier)
        recipe = replace(self, learner=fitted.classifier.estimator, tune=False)
        encoder = TableEncoder().fit(rows.X)
        return encoder, recipe._followed(encoder.transform(rows.X), rows, None)[0]

    def _assessed(
        self, rows: TrainingRows, progress: Progress | None
    ) -> tuple[HeldOut | None, Self]:
        """Also return the recipe for all rows. If a single fold was held out, its tuning stands."""
        n_rows, recipe = len(rows.classes), self
        enough = n_rows if n_rows <= _CROSS_VALIDATED_ROWS else 1
        if not (folds := grouped_folds(rows.classes, rows.groups, self.seed, enough)):
            return None, recipe
        parts: list[Array] = []
        for number, (train, test) in enumerate(folds, start=1):
            known, encoder = rows.take(train), TableEncoder()
            stage = _prefixed(progress, f"Held-out trial {number} of {len(folds)}")
            classifier, _ = self._followed(encoder.fit_transform(known.X), known, stage)
            parts.append(np.zeros((len(test), len(rows.labels))))
            columns = np.searchsorted(rows.labels, classifier.classes_)
            parts[-1][:, columns] = classifier.predict_proba(encoder.transform(rows.take(test).X))
            if len(folds) == 1:
                recipe = replace(self, learner=classifier.estimator, tune=False)
        held_out = HeldOut(
            rows=np.concatenate([test for _, test in folds]),
            probabilities=np.vstack(parts),
            folds=np.repeat(np.arange(len(folds)), [len(part) for part in parts]),
            method=f"{len(folds)}-fold cross-validation" if len(folds) > 1 else "one random split",
        )
        return held_out, recipe

    def _followed(
        self, X: Matrix, rows: TrainingRows, progress: Progress | None, reject: float | None = None
    ) -> tuple[ECOCClassifier, DecisionRule | None]:
        """Tune, fit and calibrate on the rows, encoded as X; with `reject`, also give a rule."""
        learner = self._tuned(X, rows, progress) if self.tune else self.learner
        folds = grouped_folds(rows.classes, rows.groups, self.seed, _CALIBRATION_TEST_ROWS)
        classifier = ECOCClassifier(learner, code=self.code, calibration_cv=folds, **self._shared)
        # Afterwards the folds mean nothing, and would only swell the model file.
        if reject is None:
            classifier.fit(X, rows.y, rows.weights, progress=progress)
            return classifier.set_params(calibration_cv=N_FOLDS), None
        rule = DecisionRule(classifier, reject=reject, cv=folds, unknown_label=rows.unknown_label)
        rule.fit(X, rows.y, rows.weights, progress=progress)
        rule.set_params(cv=N_FOLDS, estimator__calibration_cv=N_FOLDS)
        return rule.estimator_.set_params(calibration_cv=N_FOLDS), rule

    def _tuned(self, X: Matrix, rows: TrainingRows, progress: Progress | None) -> Any:
        sample = stratified_sample(rows.classes, _TUNING_ROWS, self.seed)
        folds = grouped_folds(
            rows.classes[sample], rows.groups[sample], self.seed, _TUNING_TEST_ROWS, _TUNING_FOLDS
        )
        if not folds:
            return self.learner
        # Other designs train columns themselves, and would do so again for every candidate.
        is_quick = isinstance(get_design(self.code), DataFreeDesign | HECOC | Custom)
        codes = [self.code if is_quick else "hecoc"]
        search = ECOCClassifierCV(self.learner, codes=codes, cv=folds, refit=False, **self._shared)
        options = self.learner.get_params()
        search.set_params(**{f"{name}s": [options[name]] for name in self.fixed & {"C", "gamma"}})
        if self.class_weight is not None:
            search.set_params(scoring="balanced_accuracy")
        part = rows.take(sample)
        best = search.fit(X[sample], part.y, part.weights, progress=progress).best_params_
        return Grid(self.learner, [], [], []).learner(best.get("C"), best.get("gamma"))

    @property
    def _shared(self) -> dict[str, Any]:
        shared = {"decoder": self.decoder, "n_jobs": self.n_jobs, "random_state": self.seed}
        return shared | {"class_weight": self.class_weight}


def _prefixed(progress: Progress | None, stage: str) -> Progress | None:
    if progress is None:
        return None
    return lambda activity, done, total: progress(f"{stage}: {activity}", done, total)
