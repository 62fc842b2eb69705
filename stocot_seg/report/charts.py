"""The charts of a comparison between methods."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stocot_seg.datasets.labels import COLOURS
from stocot_seg.report.figures import escape_text

_STYLES = [{"marker": marker, "color": rgb} for marker in "o^s" for rgb in np.divide(COLOURS, 255)]
_MAX_EMBEDDED_CLASSES = 14


def draw_lines(
    path: Path, lines: Mapping[str, Sequence[tuple[Any, float]]], x_label: str, y_label: str, *, diagonal: bool = False
) -> None:
    """Save a line chart.

    Args:
        path: The image file to write.
        lines: The (x, y) points of each line, by name. Non-numeric x values are plotted as categories.
        x_label: The label of the horizontal axis.
        y_label: The label of the vertical axis.
        diagonal: Whether to draw the line y = x.
    """
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    if diagonal:
        axes.axline((0, 0), slope=1, color="0.8", zorder=0)
    for (name, points), style in zip(lines.items(), cycle(_STYLES), strict=False):
        x_values = [x if isinstance(x, int | float) else str(x) for x, _ in points]
        axes.plot(x_values, [y for _, y in points], ms=4, label=escape_text(name), **style)
    axes.spines[["top", "right"]].set_visible(False)
    if lines:
        figure.legend(loc="outside right upper", fontsize=7, frameon=False)
    figure.savefig(path, dpi=120)


def draw_heat_maps(
    path: Path, maps: Mapping[str, Mapping[tuple[Any, Any], float]], keys: Sequence[str], metric: str
) -> None:
    """Save heat maps of a score over two settings, on a shared colour scale.

    Args:
        path: The image file to write.
        maps: For each panel title, the score of every (row value, column value).
        keys: The names of the row setting and the column setting.
        metric: The label of the colour bar.
    """
    figure, panels = _create_panels(maps)
    scores = [score for cells in maps.values() for score in cells.values()]
    for axes, cells in zip(panels, maps.values(), strict=True):
        rows, columns = (list(dict.fromkeys(values)) for values in zip(*cells, strict=True))
        table = np.array([[cells[row, column] for column in columns] for row in rows])
        heat_map = axes.imshow(table, vmin=min(scores), vmax=max(scores), origin="lower")
        for (row, column), score in np.ndenumerate(table):
            colour = "black" if score - min(scores) > 0.6 * np.ptp(scores) else "white"
            axes.text(column, row, f"{score:.3f}", ha="center", va="center", color=colour, fontsize=7)
        axes.set(ylabel=keys[0], yticks=range(len(rows)), yticklabels=rows)
        axes.set(xlabel=keys[1], xticks=range(len(columns)), xticklabels=columns)
    figure.colorbar(heat_map, ax=panels, label=metric)
    figure.savefig(path, dpi=120)


def draw_embeddings(path: Path, features: Mapping[str, np.ndarray], classes: Sequence[str]) -> None:
    """Save t-SNE scatter plots, coloured by class.

    Args:
        path: The image file to write.
        features: For each panel title, the (case, feature) values to embed.
        classes: The class name of each case. Only the most frequent classes are plotted.
    """
    from sklearn.manifold import TSNE

    figure, panels = _create_panels(features)
    for axes, vectors in zip(panels, features.values(), strict=True):
        tsne = TSNE(perplexity=min(30, len(vectors) / 3), max_iter=500, random_state=0)
        can_embed = len(vectors) > 2 and np.ptp(vectors, axis=0).any()
        points = tsne.fit_transform(vectors) if can_embed else np.zeros((len(vectors), 2))
        for (name, _), style in zip(sorted(Counter(classes).most_common(_MAX_EMBEDDED_CLASSES)), _STYLES, strict=False):
            axes.plot(*points[np.array(classes) == name].T, ms=2.5, linestyle="", label=escape_text(name), **style)
        axes.set(xticks=[], yticks=[])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", fontsize=7, frameon=False)
    figure.savefig(path, dpi=120)


def _create_panels(titles: Collection[str]) -> tuple[Figure, list[Axes]]:
    """Create a figure with one panel per title, at most three to a row."""
    row_count, column_count = (len(titles) + 2) // 3, min(len(titles), 3)
    figure = Figure(figsize=(3.6 * column_count + 1.2, 3.5 * row_count), layout="constrained")
    grid = figure.add_gridspec(row_count, column_count)
    return figure, [figure.add_subplot(grid[index], title=escape_text(title)) for index, title in enumerate(titles)]
