"""Features that may be groups, such as a store: later rows may bring known values or new ones."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ecoc._typing import Array, Progress
from ecoc._wording import counted, quoted
from ecoc.data import Table
from ecoc.tabular._assessment import Assessment
from ecoc.tabular._held_out import Answered, Assessed, Refit, answered_by
from ecoc.tabular._recipe import Recipe
from ecoc.tabular._splits import grouped_folds, joined_groups
from ecoc.tabular._training import TrainingRows

#: A column is tried on so many rows at most, until so many have been held out.
_TRIAL_ROWS, _TRIAL_TEST_ROWS = 5000, 1500
_TRIAL_GROUPS = 250
#: A smaller fall in accuracy is not worth a second set of figures, however certain it is.
_NOTABLE_FALL = 0.02
#: When two models are weighed, a point of accuracy on new values counts for this much of one on
#: known values.
_WORTH_OF_NEW = 0.1


def with_new_values(
    model: Assessed, recipe: Recipe, table: Table, rows: TrainingRows, progress: Progress
) -> Assessed:
    """Add the figures for a column's new values, if they are clearly lower.

    A model that memorises the values can be useless for new ones. If one that was fitted for new
    values does nearly as well on the known, that one is returned instead.
    """
    for column in table.layout.possible_groups:
        trials = _Trials(column, table, rows, recipe.seed, progress)
        if (new := trials.on_new(model.refit)) is None:
            continue
        known = model.assessment
        if trials.is_sampled and _is_clearly_lower(new, known):
            # A sample scores lower for being small, so it is compared with itself.
            known = trials.on_known(model.refit)[1]
        if not _is_clearly_lower(new, known):
            continue
        # The settings at hand show cheaply whether a whole second fit stands a chance.
        _, rough = trials.on_known(trials.grouping(model.refit))
        if known.accuracy - rough.accuracy < _WORTH_OF_NEW * (1 - new.accuracy):
            other, other_new = _fitted_for_new_values(recipe, trials)
            loss = known.accuracy - other.assessment.accuracy
            gain = _WORTH_OF_NEW * (other_new.accuracy - new.accuracy)
            if _is_clearly_lower(new, other_new) and loss < gain:
                model, new = other, other_new
        new = replace(new, scope=f"new values of {quoted(column)}")
        both = replace(model.assessment, scope=f"known values of {quoted(column)}", new_values=new)
        return replace(model, assessment=both)
    return model


def _fitted_for_new_values(recipe: Recipe, trials: "_Trials") -> tuple[Assessed, Assessment]:
    """Return the model with its figures for known values, and those for new ones."""
    rows, table = trials.regrouped
    model = Assessed.of(recipe, recipe.fit(rows, trials.progress), rows, table)
    refit = trials.grouping(model.refit)
    answered, known = trials.on_known(refit)
    new = replace(model.assessment, method=trials.how_new)
    return replace(model, refit=refit, answered=answered, assessment=known), new


@dataclass(frozen=True, eq=False)
class _Trials:
    """Cross-validations on one bounded sample, with a column's values held out or not."""

    column: str
    table: Table
    rows: TrainingRows
    seed: int
    progress: Progress

    @cached_property
    def regrouped(self) -> tuple[TrainingRows, Table]:
        rows = self._grouped(self.rows)
        return rows, replace(self.table, groups=rows.groups)

    @cached_property
    def _sample(self) -> Array:
        return _sample_of_groups(self.regrouped[0].groups, self.seed)

    @property
    def is_sampled(self) -> bool:
        return len(self._sample) < len(self.rows.classes)

    @property
    def how_new(self) -> str:
        return f"holding out values of {quoted(self.column)}"

    def grouping(self, refit: Refit) -> Refit:
        """Return a fit that knows the column for a group, and so does not rely on its values."""
        return lambda rows: refit(self._grouped(rows))

    def on_new(self, refit: Refit) -> Assessment | None:
        """Only the split knows of the groups, so that the fit stays like the real model's."""
        rows, table = self.regrouped
        answered = self._answered(refit, rows.groups)
        method = self._in_words(self.how_new)
        return None if answered is None else answered.assessment(rows, table, method)

    def on_known(self, refit: Refit) -> tuple[Answered, Assessment]:
        answered = self._answered(refit, self.rows.groups)
        assert answered is not None  # These groups are finer than those that could be held out.
        method = self._in_words("holding out random rows")
        return answered, answered.assessment(self.rows, self.table, method)

    def _answered(self, refit: Refit, groups: Array) -> Answered | None:
        part = self.rows.take(self._sample)
        folds = grouped_folds(part.classes, groups[self._sample], self.seed, _TRIAL_TEST_ROWS)
        if not folds:
            return None
        tick = partial(self.progress, f"Trying {quoted(self.column)} as a group")
        answered = answered_by(refit, part, folds, tick)
        return replace(answered, rows=self._sample[answered.rows])

    def _grouped(self, rows: TrainingRows) -> TrainingRows:
        return replace(rows, groups=joined_groups(rows.X[self.column], rows.groups))

    def _in_words(self, method: str) -> str:
        size = counted(len(self._sample), "row")
        return f"{method} from a sample of {size}" if self.is_sampled else method


def _is_clearly_lower(new: Assessment, known: Assessment) -> bool:
    margins = new.interval[1] - new.accuracy, known.accuracy - known.interval[0]
    return known.accuracy - new.accuracy > max(_NOTABLE_FALL, np.hypot(*margins))


def _sample_of_groups(groups: Array, seed: int) -> Array:
    """Return some rows, from few enough groups that those recur among them."""
    rng = np.random.default_rng(seed)
    ranks = rng.permutation(groups.max() + 1)[groups]
    # Large groups are thinned, since taking them whole would leave room for only a handful.
    n_groups = max(np.searchsorted(np.bincount(ranks).cumsum(), _TRIAL_ROWS) + 1, _TRIAL_GROUPS)
    return np.sort(rng.permutation(np.flatnonzero(ranks < n_groups))[:_TRIAL_ROWS])
