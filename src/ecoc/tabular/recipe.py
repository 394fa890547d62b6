"""The steps from encoded rows to a classifier, and how well they do on rows kept from them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ecoc._typing import Jobs, Matrix, Progress
from ecoc.codes import HECOC, Custom, DataFreeDesign, get_design
from ecoc.estimators import DecisionRule, ECOCClassifier, ECOCClassifierCV
from ecoc.estimators.grid import Grid
from ecoc.tabular.assessment import Assessment
from ecoc.tabular.encoder import TableEncoder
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
    code: Any
    decoder: Any
    tune: bool
    n_jobs: Jobs
    seed: int

    def assessed(
        self, rows: TrainingRows, progress: Progress | None
    ) -> tuple[Assessment | None, Self]:
        """Follow the recipe without each fold, and answer that fold.

        Also return the recipe for all rows. If a single fold was held out, its tuning stands.
        """
        n_rows, recipe = len(rows.classes), self
        enough = n_rows if n_rows <= _CROSS_VALIDATED_ROWS else 1
        folds = grouped_folds(rows.classes, rows.groups, self.seed, enough)
        confusion = np.zeros((len(rows.labels),) * 2, dtype=np.int64)
        for number, (train, test) in enumerate(folds, start=1):
            known, encoder = rows.take(train), TableEncoder()
            stage = _prefixed(progress, f"Held-out trial {number} of {len(folds)}")
            classifier, _ = self.followed(encoder.fit_transform(known.X), known, stage)
            answers = classifier.predict(encoder.transform(rows.take(test).X))
            np.add.at(confusion, (rows.classes[test], np.searchsorted(rows.labels, answers)), 1)
            if len(folds) == 1:
                recipe = replace(self, learner=classifier.estimator, tune=False)
        method = f"{len(folds)}-fold cross-validation" if len(folds) > 1 else "one random split"
        return Assessment(confusion=confusion, method=method) if folds else None, recipe

    def followed(
        self, X: Matrix, rows: TrainingRows, progress: Progress | None, reject: float | None = None
    ) -> tuple[ECOCClassifier, DecisionRule | None]:
        """Tune, fit and calibrate on the rows, encoded as X; with `reject`, also give a rule."""
        learner = self._tuned(X, rows, progress) if self.tune else self.learner
        folds = grouped_folds(rows.classes, rows.groups, self.seed, _CALIBRATION_TEST_ROWS)
        classifier = ECOCClassifier(learner, code=self.code, calibration_cv=folds, **self._shared)
        # Afterwards the folds mean nothing, and would only swell the model file.
        if reject is None:
            classifier.fit(X, rows.y, progress=progress)
            return classifier.set_params(calibration_cv=N_FOLDS), None
        rule = DecisionRule(classifier, reject=reject, cv=folds, unknown_label=rows.unknown_label)
        rule.fit(X, rows.y, progress=progress)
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
        best = search.fit(X[sample], rows.y[sample], progress=progress).best_params_
        return Grid(self.learner, [], [], []).learner(best.get("C"), best.get("gamma"))

    @property
    def _shared(self) -> dict[str, Any]:
        return {"decoder": self.decoder, "n_jobs": self.n_jobs, "random_state": self.seed}


def _prefixed(progress: Progress | None, stage: str) -> Progress | None:
    if progress is None:
        return None
    return lambda activity, done, total: progress(f"{stage}: {activity}", done, total)
