"""The fits of a comparison: which are stored already, and doing the rest."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from ecoc._output import FilePath
from ecoc._typing import Jobs, Progress
from ecoc.estimators import LearnedMetric
from ecoc.evaluation._fold import EncodedFold, FitOptions
from ecoc.evaluation._folder import FitLog
from ecoc.evaluation._format import Figures
from ecoc.evaluation._methods import Method
from ecoc.evaluation._scoring import score_method
from ecoc.evaluation._splits import Split
from ecoc.evaluation._workers import Job, can_be_sent, run_jobs

Item = TypeVar("Item")

#: With this many training rows over all fits, processes are sure to pay.
_ROWS_WORTH_PROCESSES = 100_000
_CRASHED = "Its process crashed or was killed, as happens when memory runs out."


@dataclass(frozen=True, eq=False)
class Run:
    #: For each split, of the data, the rows and the options that all methods share.
    digests: dict[Split, str]
    methods: list[Method]
    options: FitOptions
    log: FitLog
    n_jobs: Jobs
    progress: Progress

    def keys(self, split: Split, method: Method) -> dict[str, str]:
        """Return the log's key for each of the method's decoders."""
        return {name: self.digests[split] + own for name, own in method.digests.items()}

    def missing(self) -> dict[Split, list[Method]]:
        """Return the fits still to do, with each data set's spread evenly among the others'.

        Any part of them then takes its share of the time, so that the time left can be told.
        """
        n_folds = Counter(split.data for split in self.digests)
        order = sorted(self.digests, key=lambda s: (s.fold / n_folds[s.data], -len(s.train)))
        stored = self.log.figures.keys()
        missing = {
            split: [m for m in self.methods if not stored >= {*self.keys(split, m).values()}]
            for split in order
        }
        return {split: methods for split, methods in missing.items() if methods}

    def tell_of_resuming(self, note: Callable[[str], None], out: FilePath) -> None:
        total = len(self.digests) * len(self.methods)
        if n_stored := total - sum(map(len, self.missing().values())):
            note(f"Resuming: {n_stored:,} of {total:,} fits are already in {out}.")
        parts = (part for method in self.methods for part in method.parts)
        if afresh := dict.fromkeys(part.name for part in parts if part.digest is None):
            note(
                f"Every run fits {', '.join(afresh)} afresh. To be resumed, your own code must be "
                "given as FILE.py:name, and import only installed packages."
            )

    def fit_missing(self) -> None:
        missing = self.missing()
        metrics = self._metrics(list(missing)) if self.options.metric else {}

        def jobs() -> Iterator[Job[dict[str, Figures]]]:
            for split, methods in missing.items():
                fold = EncodedFold.of(split, metrics.pop(split, None))
                for method in methods:
                    score = partial(score_method, method, fold, self.options)
                    yield Job(score, (split.data, method), self.keys(split, method))

        parts = {part for methods in missing.values() for one in methods for part in one.parts}
        own = [part for part in parts if part.is_users_own]
        # With one job, functions given as Python objects stay in this process, to be debugged.
        may_crash = any(part.is_from_file or self.n_jobs not in (1, None) for part in own)
        n_jobs = self.n_jobs
        if own and not can_be_sent(own):
            n_jobs, may_crash = 1, False
        n_rows = sum(len(split.train) * len(methods) for split, methods in missing.items())
        quick = n_rows < _ROWS_WORTH_PROCESSES and not metrics
        results = run_jobs(jobs(), n_jobs, may_be_quick=quick, may_crash=may_crash)
        for job, figures in self._counted(results, "Fitting", sum(map(len, missing.values()))):
            figures = figures or {name: {"error": _CRASHED} for name in job.key}
            self.log.add({key: figures[name] for name, key in job.key.items()})

    def rows(self) -> Iterator[dict[str, object]]:
        for split in self.digests:
            where = {"dataset": split.data.name, "fold": split.fold, "repeat": split.repeat}
            where |= {"n_test": len(split.test), "n_train": len(split.train)}
            for method in self.methods:
                names = {"code": method.code.name, "learner": method.learner.name}
                for decoder, key in self.keys(split, method).items():
                    yield {**where, **names, "decoder": decoder, **self.log.figures[key]}

    def _metrics(self, splits: list[Split]) -> dict[Split, LearnedMetric]:
        jobs = (
            Job(partial(EncodedFold.of(split).learned_metric, self.options), split, split)
            for split in splits
        )
        results = run_jobs(jobs, self.n_jobs, may_be_quick=True, may_crash=False)
        metrics = {}
        for job, metric in self._counted(results, "Learning the metric", len(splits)):
            if metric is None:
                raise MemoryError(f"Learning the metric of {job.key.data.name} ended its process.")
            metrics[job.key] = metric
        return metrics

    def _counted(self, results: Iterator[Item], activity: str, total: int) -> Iterator[Item]:
        if total:  # Starting workers and compiling say nothing of the pace, so they stand apart.
            self.progress(f"{activity}, first of {total:,}", 0, 1)
        for done, result in enumerate(results, start=1):
            yield result
            self.progress(activity, done, total)
