"""Plots of quality against time, and the chart of the headline ratios."""

import importlib.util
import json
import textwrap
from collections import defaultdict
from pathlib import Path

from bench.harness import OURS, Result

HEADLINE = Path(__file__).parents[1] / "headline.json"
_BLUE, _GREY = "#1f6feb", "#57606a"
_MOST_PANELS = 60


def draw_quality(results: list[Result], path: Path) -> None:
    """Draw a panel for each curve, and then for each other job that several sides ran."""
    panels: dict[str, list[Result]] = defaultdict(list)
    for result in sorted(results, key=lambda result: not result.curve):
        if len(result.seconds.keys() & result.quality.keys()) > (not result.curve):
            panels[result.curve or result.job].append(result)
    if not panels or not importlib.util.find_spec("matplotlib"):
        return
    from matplotlib.figure import Figure

    shown = list(panels.items())[:_MOST_PANELS]
    columns = min(len(shown), 4)
    rows = -(-len(shown) // columns)
    figure = Figure((4 * columns, 3 * rows), layout="constrained")
    for place, (title, group) in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, place, xscale="log", xlabel="seconds")
        for side in dict.fromkeys(side for result in group for side in result.seconds):
            points = [(r.seconds[side], r.quality[side]) for r in group if side in r.quality]
            style = {"color": "black", "zorder": 3} if side == OURS else {}
            axes.plot(*zip(*points, strict=True), "o-", label=side, **style)
        axes.set_title(textwrap.fill(title, 48), fontsize=9)
        axes.set_ylabel(group[0].metric)
        axes.tick_params(which="minor", labelbottom=False)
        axes.legend(fontsize=7)
    figure.savefig(path, dpi=80)


def draw_headline(path: Path) -> None:
    """Draw the figures that docs/benchmarks/ reports, as the fastest peer's time over matfac's."""
    from matplotlib.figure import Figure

    chart = json.loads(HEADLINE.read_text("utf-8"))
    jobs = chart["jobs"][::-1]
    ratios = [job["ratio"] for job in jobs]
    figure = Figure((8.4, 0.9 + 0.33 * len(jobs)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlim=(1, 9 * max(ratios)))
    labels = [job["job"] for job in jobs]
    axes.barh(labels, [ratio - 1 for ratio in ratios], 0.68, left=1, color=_BLUE)
    for row, (job, ratio) in enumerate(zip(jobs, ratios, strict=True)):
        place = {"va": "center", "textcoords": "offset points"}
        bold = axes.annotate(f"{ratio}×", (ratio, row), (4, 0), weight="bold", **place)
        axes.annotate(job["peer"], (1, 0.5), (5, 0), xycoords=bold, color=_GREY, size=9, **place)
    ticks = [tick for tick in (1, 3, 10, 30, 100, 300, 1000) if tick < 3 * max(ratios)]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.minorticks_off()
    axes.tick_params(length=0)
    axes.margins(y=0.02)
    axes.set_axisbelow(True)
    axes.grid(axis="x", color="#e6e9ec")
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.set_xlabel(chart["caption"], color=_GREY, size=9)
    figure.suptitle(chart["title"], weight="bold")
    figure.savefig(path, dpi=110)
