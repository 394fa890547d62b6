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
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

#: A contender repeats until it has run this long, and its best time counts. So every figure is
#: a warm one, but for contenders so slow that warming up is lost in their time.
ENOUGH_SECONDS = 1.5
MOST_REPEATS = 7
#: Imports and worker start-up take no longer than this.
WARM_UP_SECONDS = 6.0


@dataclass(frozen=True)
class Case:
    name: str
    #: Returns what the contenders work on; raises FileNotFoundError to be skipped.
    load: Callable[[], Any]
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    #: Cases of one group are summarised by their geometric mean ratio.
    group: str | None = None
    #: A peer is stopped after this long, or sooner once it has lost to another peer.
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
    outcome = Outcome(failure=f"stopped after {patience or 0:.0f} s")
    try:
        while receiver.poll(patience):
            outcome, last = receiver.recv()
            if last:
                break
    except EOFError:
        outcome = Outcome(failure="crashed")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # Its joblib workers too.
        process.join()
    return outcome


def race(peers, data, patience) -> dict[str, Outcome]:
    """Measure each peer in turn, but do not wait long for one that is slower than an earlier."""
    outcomes = {}
    for name, peer in peers.items():
        outcomes[name] = measure(peer, data, patience)
        if outcomes[name].seconds:
            patience = min(patience, sum(outcomes[name].seconds.values()) + WARM_UP_SECONDS)
    return outcomes


def _report(contender, data, sender):
    os.setpgrp()
    outcome = Outcome()
    before = _peak_mb(resource.RUSAGE_SELF)
    for repeats in range(1, MOST_REPEATS + 1):
        try:
            outcome.accuracy = contender(data, outcome.clock)
        except Exception as error:
            traceback.print_exc()
            sender.send((Outcome(failure=type(error).__name__), True))
            return
        if repeats == 1:
            gained = _peak_mb(resource.RUSAGE_SELF) - before
            outcome.peak_mb = max(gained, _peak_mb(resource.RUSAGE_CHILDREN))
        spent = sum(outcome.seconds.values()) * repeats
        last = repeats == MOST_REPEATS or spent > (
            ENOUGH_SECONDS if repeats > 1 else WARM_UP_SECONDS
        )
        sender.send((outcome, last))
        if last:
            return


def _peak_mb(who):
    return resource.getrusage(who).ru_maxrss / 1024
