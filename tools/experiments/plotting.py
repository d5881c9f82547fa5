"""The colors, layout and file format of the figures."""

import io
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

# The Okabe-Ito palette, which is distinguishable with color vision deficiency.
BLUE, RED, GREEN, ORANGE, PURPLE, SKY_BLUE = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
GRAY = "#777777"
VARIANCE_REDUCED_SOLVER_COLORS = {"sag": PURPLE, "saga": SKY_BLUE, "svrg": "black"}

GAP_LABEL = "$F - F^*$"
COST_LABEL = "floating-point operations"


def create_subplots(row_count: int, column_count: int, row_height: float = 3.4) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, row_count * row_height), layout="constrained")
    subplots = [figure.add_subplot(row_count, column_count, index + 1) for index in range(row_count * column_count)]
    for axes in subplots:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, subplots


def set_labels(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    """Also adds a legend if any line has a label."""
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.set_title(title, fontsize="medium")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize="small", framealpha=0.85, edgecolor="none")


def save_figure(figure: Figure, output_path: Path) -> None:
    """Writes an indexed-color PNG, which is about a third of the size of an RGB one."""
    buffer = io.BytesIO()
    figure.savefig(buffer, dpi=100, format="png")
    Image.open(buffer).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(output_path, optimize=True)
