"""Run the benchmark: ``python -m benchmarks [TOPIC ...] [--only TEXT] [--json FILE]``."""

import argparse
import json
import pkgutil
from collections import defaultdict
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

from benchmarks import topics
from benchmarks.harness import measure, race

HEADER = (
    "| case | phase | ours, s | fastest peer | peer, s | ratio | accuracy %: ours / peer "
    "| peak MB: ours / peer |\n|---|---|---:|---|---:|---:|---:|---:|"
)


def main():
    names = [module.name for module in pkgutil.iter_modules(topics.__path__)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(names)}")
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    parser.add_argument("--no-peers", action="store_true", help="time ecoc alone")
    parser.add_argument("--json", type=Path, help="also write every contender's figures here")
    options = parser.parse_args()
    records = []
    for topic in options.topics or names:
        print(f"\n## {topic}\n\n{HEADER}", flush=True)
        cases = import_module(f"{topics.__name__}.{topic}").CASES
        ratios = defaultdict(list)
        for case in (case for case in cases if options.only in case.name):
            try:
                data = case.load()
            except FileNotFoundError as error:
                print(f"| {case.name} | skipped: {error} |")
                continue
            ours = measure(case.ours, data)
            peers = race({} if options.no_peers else case.peers, data, case.patience)
            case_ratios = print_case(case, ours, peers)
            for phase, ratio in case_ratios.items():
                ratios[case.group, phase].append(ratio)
            figures = {name: asdict(outcome) for name, outcome in {"ours": ours, **peers}.items()}
            records.append(
                {"case": case.name, "group": case.group, "ratios": case_ratios, **figures}
            )
            if options.json:
                options.json.write_text(json.dumps(records, indent=1))
        for (group, phase), values in ratios.items():
            if group:
                print(
                    f"\n{group}, {phase}: geometric mean {geometric_mean(values):.1f}x "
                    f"over {len(values)} cases, least {min(values):.1f}x"
                )


def print_case(case, ours, peers):
    """Print a row per phase, and return each phase's ratio to the peer that is fastest at it."""
    ratios = {}
    for phase, seconds in ours.seconds.items():
        timed = {name: peer for name, peer in peers.items() if phase in peer.seconds}
        name = min(timed, key=lambda name: timed[name].seconds[phase], default=None)
        shown, against = [ours], " | | "
        if name:
            ratios[phase] = timed[name].seconds[phase] / seconds
            shown.append(timed[name])
            against = f"{name} | {timed[name].seconds[phase]:.3g} | {ratios[phase]:.1f}x"
        accuracy = " / ".join(f"{100 * o.accuracy:.2f}" for o in shown if o.accuracy is not None)
        memory = " / ".join(f"{o.peak_mb:.0f}" for o in shown)
        print(
            f"| {case.name} | {phase} | {seconds:.3g} | {against} | {accuracy} | {memory} |",
            flush=True,
        )
    for name, outcome in {"ours": ours, **peers}.items():
        if outcome.failure:
            print(f"| {case.name} | | | {name} | {outcome.failure} | | | |", flush=True)
    return ratios


if __name__ == "__main__":
    main()
