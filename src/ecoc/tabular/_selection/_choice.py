"""What validation chose, and the classifier that this stands for."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ecoc._typing import Array
from ecoc.codes import HECOC, CodeLike
from ecoc.engine import Folds
from ecoc.estimators import ECOCClassifier, LocalClassifier, Member, MetricEnsemble
from ecoc.tabular._selection._candidates import SearchOptions, Setting
from ecoc.tabular._selection._encoded import Encoded


@dataclass(frozen=True, eq=False, kw_only=True)
class ChosenModel:
    """Settings whose probabilities are averaged."""

    settings: list[Setting]
    weights: Array
    code: CodeLike

    def weightiest(self, n: int) -> Self:
        kept = np.argsort(-self.weights, kind="stable")[:n]
        weights = self.weights[kept] / self.weights[kept].sum()
        return replace(self, settings=[self.settings[place] for place in kept], weights=weights)

    def estimator(self, data: Encoded, options: SearchOptions, cv: Folds | None = None) -> Any:
        """Return the unfitted whole, for rows in this encoding."""
        pairs = [
            (one.metric_for(data), classifier_for(one, self.code, data, options, cv))
            for one in self.settings
        ]
        is_plain = len(pairs) == 1 and pairs[0][0] is None
        return pairs[0][1] if is_plain else MetricEnsemble(pairs, weights=self.weights.tolist())

    def assembled(self, members: list[Member], data: Encoded, options: SearchOptions) -> Any:
        """Return the fitted whole, given a fitted member for each setting."""
        whole = self.estimator(data, options)
        is_ensemble = isinstance(whole, MetricEnsemble)
        return whole.with_members(members) if is_ensemble else members[0].classifier

    def in_words(self) -> dict[str, object]:
        """Return the weightiest setting by name, and each other one as a phrase."""
        ranked = self.weightiest(len(self.settings))
        words = ranked.settings[0].in_words()
        code = "ova" if ranked.settings[0].is_logistic else self.code
        if isinstance(code, str):
            words = {"code": code} | words
        elif isinstance(code, HECOC) and code.n_neighbors:
            words = {"neighbours": code.n_neighbors} | words
        others = [
            f"{weight:.0%} of ({', '.join(map(_phrase, setting.in_words().items()))})"
            for setting, weight in zip(ranked.settings[1:], ranked.weights[1:], strict=True)
        ]
        return words | {"averaged with": " and ".join(others)} if others else words


def classifier_for(
    setting: Setting, code: CodeLike, data: Encoded, options: SearchOptions, cv: Folds | None = None
) -> Any:
    """Return the unfitted classifier that follows a setting's metric."""
    class_weight = None
    if data.class_weights is not None:
        class_weight = dict(zip(data.labels.tolist(), data.class_weights.tolist(), strict=True))
    classifier: Any
    if setting.is_logistic:
        classifier = clone(setting.learner).set_params(class_weight=class_weight)
    else:
        classifier = ECOCClassifier(
            setting.learner,
            code=code,
            decoder=options.decoder,
            calibration_cv=cv,
            class_weight=class_weight,
            n_jobs=options.n_jobs,
            random_state=options.seed,
        )
        if not setting.region_size:
            return classifier
        # A sample of rows in every region would amount to the whole table.
        classifier.set_params(calibration_cv=2, max_retained=0, n_jobs=1)
    if setting.region_metric is not None:
        classifier = MetricEnsemble([(setting.region_metric, classifier)])
    return LocalClassifier(
        classifier,
        region_size=setting.region_size,
        overlap=setting.overlap,
        # A region's SVMs calibrate themselves, but on rows that its own metric has seen.
        calibrate=setting.region_metric is not None and not setting.is_logistic,
        n_jobs=options.n_jobs,
        random_state=options.seed,
    )


def _phrase(item: tuple[str, object]) -> str:
    name, value = item
    return f"{name} {value:.4g}" if isinstance(value, float) else f"{name} {value}"
