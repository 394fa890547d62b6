"""Draw the headline ratios: ``python -m benchmarks.chart RESULTS.json CHART.png``."""

import json
import sys
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

TARGETS = {
    "fit": {"ovo": 10, "hecoc": 10, "ova": 15, "dense": 25},
    "predict": {"ovo": 10, "hecoc": 10, "ova": 10, "dense": 40},
}
TICKS = [1, 2, 5, 10, 20, 50, 100]


def draw(records):
    figure = Figure(figsize=(9, 3), layout="constrained")
    for ax, (phase, targets) in zip(figure.subplots(1, 2), TARGETS.items(), strict=True):
        for place, (code, target) in enumerate(targets.items()):
            ratios = [record["ratios"][phase] for record in records if record["group"] == code]
            mean = geometric_mean(ratios)
            ax.plot(ratios, [place] * len(ratios), "o", color="C0", alpha=0.4, label="a workload")
            ax.plot(mean, place, "D", color="C1", label="geometric mean")
            ax.plot(target, place, "k|", markersize=18, label="our aim")
            ax.annotate(f"{mean:.1f}x", (mean, place - 0.34), ha="center", color="C1")
        ax.set(xscale="log", xlim=(1, 150), ylim=(3.5, -0.7), title=phase)
        ax.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
        ax.set_yticks(range(len(targets)), targets)
        ax.set_xlabel("speed over the fastest peer")
    figure.legend(handles=ax.lines[:3], loc="outside lower center", ncols=3, frameon=False)
    return figure


if __name__ == "__main__":
    results, chart = sys.argv[1:]
    draw(json.loads(Path(results).read_text())).savefig(chart, dpi=110)
