"""True gain against tokens."""

from pathlib import Path

from matplotlib.figure import Figure

from coevo.domain.statistics import mean_of

_COLOURS = ["#2b55c7", "#c2571a", "#12754f", "#6f747a"]


def draw(curves: dict[str, dict[int, list[float]]], file: Path) -> None:
    """By optimiser and budget, each seed's mean gain."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for (name, gains), colour in zip(curves.items(), _COLOURS, strict=False):
        millions, means = [0, *(b / 1e6 for b in gains)], [mean_of(found) for found in [[0.0], *gains.values()]]
        axes.plot(millions, [m.value for m in means], "o-", color=colour, label=name, markersize=4)
        axes.fill_between(
            millions, [m.low or 0 for m in means], [m.high or 0 for m in means], color=colour, alpha=0.1, lw=0
        )
    axes.set(xlabel="Tokens (millions)", ylabel="True gain (points)", xlim=(0, None), ylim=(0, None))
    axes.set_title("Simulated: the mean of ten worlds, with 95% intervals over seeds", loc="left", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(file, dpi=130)
