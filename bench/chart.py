"""The rates of a run, as bars."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

from matplotlib import rc_context
from matplotlib.figure import Figure

from bench.result import Result

COLOURS = {"Logwake": "#1c62c9", "peer": "#e08a1e", "limit": "#a9b2bf"}
THICKNESS = 0.28


def draw(results: Sequence[Result], file: Path) -> None:
    rated = [(result, result.count) for result in results if result.count]
    figure = Figure(figsize=(11, 0.5 * len(rated) + 1), layout="constrained")
    axes = figure.subplots()
    for place, (result, count) in enumerate(rated):
        bars = [("Logwake", "", result.seconds)]
        bars += [(side, mark.name, median(mark.times)) for side, mark in result.marks().items()]
        for index, (side, name, seconds) in enumerate(bars):
            rate, offset = count / seconds / 1000, index - (len(bars) - 1) / 2
            bar = axes.barh(place + offset * THICKNESS, rate, THICKNESS, color=COLOURS[side], label=side)
            axes.bar_label(bar, [f"{rate:,.0f} {name}"], padding=3, fontsize=7.5)
    axes.set_yticks(range(len(rated)), [result.path.replace("`", "") for result, _ in rated], fontsize=9)
    axes.set_ylim(len(rated) - 0.5, -0.5)
    axes.set_xlabel("thousands of rows or changes a second")
    axes.margins(x=0.2)
    axes.spines[["top", "right"]].set_visible(False)
    handles, sides = axes.get_legend_handles_labels()
    legend = dict(zip(sides, handles, strict=True))
    figure.legend(legend.values(), legend.keys(), loc="outside upper center", ncols=3, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "logwake"}):
        figure.savefig(file, metadata={"Date": None})
