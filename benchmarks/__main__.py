"""Run the benchmark: ``python -m benchmarks [TOPIC ...] [--only TEXT] [--against FOLDER]``."""

import argparse
import json
import pkgutil
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean

from threadpoolctl import threadpool_info

from benchmarks import topics
from benchmarks.harness import OtherCheckout, cases_of, measure, race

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
    parser.add_argument("--against", metavar="FOLDER", help="also time this other checkout of ecoc")
    options = parser.parse_args()
    other = options.against and OtherCheckout(options.against)
    blas = [
        f"{pool['internal_api']} {pool.get('architecture')}, {pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    ]
    print("BLAS:", "; ".join(blas))
    records = []
    for topic in options.topics or names:
        print(f"\n## {topic}\n\n{HEADER}", flush=True)
        ratios = defaultdict(list)
        for index, case in enumerate(cases_of(topic)):
            if options.only not in case.name:
                continue
            try:
                data = case.load()
            except FileNotFoundError as error:
                print(f"| {case.name} | skipped: {error} |")
                continue
            ours = measure(case.ours, data, None, case.pace)
            peers = race({} if options.no_peers else case.peers, data, case.patience, case.pace)
            case_ratios = print_case(case, ours, peers)
            if other:
                theirs = {"other checkout": other.measure(topic, index, data)}
                for phase, ratio in print_case(case, ours, theirs).items():
                    case_ratios[f"{phase}, against the other checkout"] = ratio
                peers |= theirs
            for phase, ratio in case_ratios.items():
                ratios[case.group, phase].append(ratio)
            figures = {name: asdict(outcome) for name, outcome in {"ours": ours, **peers}.items()}
            records.append(
                {
                    "case": case.name,
                    "group": case.group,
                    "blas": blas,
                    "ratios": case_ratios,
                    **figures,
                }
            )
            if options.json:
                options.json.write_text(json.dumps(records, indent=1))
        for (group, phase), values in ratios.items():
            if group:
                print(
                    f"\n{group}, {phase}: geometric mean {geometric_mean(values):.2f}x "
                    f"over {len(values)} cases, least {min(values):.2f}x"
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
