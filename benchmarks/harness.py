"""Time ecoc and its peers on one job, each in a process of its own, in the same run.

A topic module lists `Case` objects. A contender is a function ``(data, clock) -> accuracy or
None`` that wraps each phase to be timed in ``with clock("fit"):``. `classifier` makes one from an
estimator factory.
"""

import multiprocessing
import os
import resource
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

#: A contender repeats until it has run this long, and its best time counts. So every figure is
#: a warm one, but for contenders so slow that warming up is lost in their time.
ENOUGH_SECONDS = 3.0
MOST_REPEATS = 7


@dataclass(frozen=True)
class Case:
    name: str
    #: Returns what the contenders work on; raises FileNotFoundError to be skipped.
    load: Callable[[], Any]
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    #: Cases of one group are summarised by their geometric mean ratio.
    group: str | None = None
    #: A peer is stopped after this long.
    patience: float = 300.0


@dataclass
class Outcome:
    seconds: dict[str, float] = field(default_factory=dict)
    accuracy: float | None = None
    #: The most resident memory gained over the loaded data, or used by one child process.
    peak_mb: float = 0.0
    failure: str | None = None

    @contextmanager
    def clock(self, phase):
        start = time.perf_counter()
        yield
        self.seconds[phase] = min(time.perf_counter() - start, self.seconds.get(phase, np.inf))


def classifier(make):
    """A contender that fits ``make(split)`` and predicts the split's test rows."""

    def contend(split, clock):
        model = make(split)
        with clock("fit"):
            model.fit(split.X, split.y)
        with clock("predict"):
            predicted = model.predict(split.X_test)
        return float(np.mean(predicted == split.y_test))

    return contend


def measure(contender, data, patience=None) -> Outcome:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_report, args=(contender, data, sender))
    process.start()
    sender.close()
    try:
        if not receiver.poll(patience):
            return Outcome(failure=f"over {patience:g} s")
        return receiver.recv()
    except EOFError:
        return Outcome(failure="crashed")
    finally:
        os.killpg(process.pid, signal.SIGKILL)  # Its joblib workers too.
        process.join()


def _report(contender, data, sender):
    os.setpgrp()
    outcome = Outcome()
    before = _peak_mb(resource.RUSAGE_SELF)
    try:
        for repeats in range(1, MOST_REPEATS + 1):
            outcome.accuracy = contender(data, outcome.clock)
            if sum(outcome.seconds.values()) * repeats > ENOUGH_SECONDS:
                break
    except Exception as error:
        traceback.print_exc()
        outcome = Outcome(failure=type(error).__name__)
    gained = _peak_mb(resource.RUSAGE_SELF) - before
    outcome.peak_mb = max(gained, _peak_mb(resource.RUSAGE_CHILDREN))
    sender.send(outcome)


def _peak_mb(who):
    return resource.getrusage(who).ru_maxrss / 1024
