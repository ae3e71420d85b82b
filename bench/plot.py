"""The results of a run, as bars."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bench.run import Lead, Tail

AHEAD = "#1f6f8b"
BEHIND = "#c0603a"
SYSTEM_COLOURS = [AHEAD, "#6fb1c7", BEHIND, "#d9a441", "#6b8f4e", "#8a6fa8", "#8c8c8c"]
GROUP_HEIGHT = 0.8  # Of one flood's bars together. Floods are 1 apart.


def draw(leads: Sequence[Lead], tails: Sequence[Tail], file: Path) -> None:
    """If there are both, the tails go into a second file, whose name ends in `-isolation`."""
    if leads:
        draw_leads(leads, file)
    if tails:
        draw_tails(tails, file.with_stem(f"{file.stem}-isolation") if leads else file)


def draw_leads(leads: Sequence[Lead], file: Path) -> None:
    figure = Figure(figsize=(9, 1 + 0.3 * len(leads)), layout="constrained")
    axes = figure.subplots()

    bars = axes.barh(
        [f"{lead.work}: {lead.peer}" for lead in leads],
        [lead.ratio for lead in leads],
        color=[AHEAD if lead.ratio >= 1 else BEHIND for lead in leads],
    )
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("Times better than the peer; 1 is level")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(file)


def draw_tails(tails: Sequence[Tail], file: Path) -> None:
    """A panel for each probe, and in it a group of bars for each flood."""
    floods = list(dict.fromkeys(tail.flood for tail in tails))
    probes = list(dict.fromkeys(tail.probe for tail in tails))
    systems = list(dict.fromkeys(tail.system for tail in tails))
    colours = dict(zip(systems, itertools.cycle(SYSTEM_COLOURS)))
    height = GROUP_HEIGHT / len(systems)

    figure = Figure(figsize=(11, 1.5 + 0.17 * len(floods) * len(systems)), layout="constrained")
    panels = figure.subplots(1, len(probes), sharex=True, sharey=True, squeeze=False)[0]
    for axes, probe in zip(panels, probes, strict=True):
        for tail in (each for each in tails if each.probe == probe):
            offset = systems.index(tail.system) - (len(systems) - 1) / 2
            place = floods.index(tail.flood) + offset * height
            bar = axes.barh(place, tail.p99_ms, height, color=colours[tail.system], log=True)
            axes.bar_label(bar, [f"{tail.p99_ms:,.1f}"], padding=3, fontsize=7)
            axes.plot(tail.control_p99_ms, place, "k|")

        axes.set_title(probe)
        axes.set_xlabel("The quiet tenant's p99, ms")
        axes.spines[["top", "right"]].set_visible(False)

    shown = [figure_ms for tail in tails for figure_ms in (tail.p99_ms, tail.control_p99_ms)]
    panels[0].set_xlim(min(shown) / 2, max(shown) * 4)
    panels[0].set_yticks(range(len(floods)), floods)
    panels[0].invert_yaxis()

    keys = [Patch(color=colour, label=system) for system, colour in colours.items()]
    control = Line2D([], [], color="black", marker="|", linestyle="", label="Its idle control")
    figure.legend(handles=[*keys, control], loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(file)
