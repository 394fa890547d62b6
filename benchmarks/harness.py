"""Time ecoc and its peers on one job, each in a process of its own, in the same run.

A topic module lists `Case` objects. A contender is a function ``(data, clock) -> accuracy or
None`` that wraps each phase to be timed in ``with clock("fit"):``. `classifier` makes one from an
estimator factory.
"""

import multiprocessing
import os
import pickle
import resource
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

MOST_REPEATS = 100


@dataclass(frozen=True)
class Pace:
    #: A contender repeats until it has run this long, and its best time counts. So every figure
    #: is a warm one, but for contenders so slow that warming up is lost in their time.
    enough_seconds: float = 1.5
    #: Imports and worker start-up take no longer than this.
    warm_up_seconds: float = 6.0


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
    pace: Pace = Pace()


@dataclass
class Outcome:
    seconds: dict[str, float] = field(default_factory=dict)
    accuracy: float | None = None
    #: The most resident memory gained over the loaded data, or used by one child process.
    peak_mb: float = 0.0
    failure: str | None = None
    #: As it ran, before any scaling up from a sample of the work.
    longest_phase: float = 0.0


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


def measure(contender, data, patience=None, pace=Case.pace) -> Outcome:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_report, args=(contender, data, pace, sender))
    process.start()
    sender.close()
    outcome = Outcome(failure=f"stopped after {patience or 0:.1f} s")
    try:
        while receiver.poll(patience):  # The phases that it finishes count, even if it is stopped.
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


def race(peers, data, patience, pace) -> dict[str, Outcome]:
    """Measure each peer in turn, but do not wait long for one that is slower than an earlier."""
    outcomes = {}
    for name, peer in peers.items():
        outcomes[name] = measure(peer, data, patience, pace)
        if outcomes[name].seconds:
            patience = min(patience, outcomes[name].longest_phase + pace.warm_up_seconds)
    return outcomes


class OtherCheckout:
    """Measures our side of each case with another checkout of ecoc, in a process that has it."""

    def __init__(self, folder):
        paths = os.pathsep.join(
            [str(Path(folder).resolve() / "src"), str(Path(__file__).parents[1])]
        )
        self.process = subprocess.Popen(
            [sys.executable, "-c", "from benchmarks.harness import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": paths},
        )

    def measure(self, topic, index, data) -> Outcome:
        pickle.dump((topic, index, data), self.process.stdin)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)


def serve():
    """Answer an `OtherCheckout` until it goes away."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What contenders print must not mix with the answers.
    with suppress(EOFError):
        while True:
            topic, index, data = pickle.load(sys.stdin.buffer)
            case = cases_of(topic)[index]
            pickle.dump(measure(case.ours, data, None, case.pace), answers)
            answers.flush()


@cache
def cases_of(topic):
    """Import a topic, and let it load whatever its contenders' processes should start with."""
    module = import_module(f"benchmarks.topics.{topic}")
    getattr(module, "warm_up", lambda: None)()
    return module.CASES


def _report(contender, data, pace, sender):
    os.setpgrp()
    outcome, best = Outcome(), {}

    @contextmanager
    def clock(phase, share=1.0):
        """Time a phase, or this share of it."""
        start = time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        best[phase] = min(seconds, best.get(phase, np.inf))
        outcome.seconds[phase], outcome.longest_phase = best[phase] / share, max(best.values())
        sender.send((outcome, False))

    before = _peak_mb(resource.RUSAGE_SELF)
    for repeats in range(1, MOST_REPEATS + 1):
        try:
            outcome.accuracy = contender(data, clock)
        except Exception as error:
            traceback.print_exc()
            sender.send((Outcome(failure=type(error).__name__), True))
            return
        if repeats == 1:
            gained = _peak_mb(resource.RUSAGE_SELF) - before
            outcome.peak_mb = max(gained, _peak_mb(resource.RUSAGE_CHILDREN))
        spent = sum(best.values()) * repeats
        enough = pace.enough_seconds if repeats > 1 else pace.warm_up_seconds
        last = repeats == MOST_REPEATS or spent > enough
        sender.send((outcome, last))
        if last:
            return


def _peak_mb(who):
    return resource.getrusage(who).ru_maxrss / 1024
