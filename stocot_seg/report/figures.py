"""The figures of a training run: its curves, and the labels that the networks selected."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from stocot_seg.datasets.labels import COLOURS, LabelSet

type Planes = np.ndarray | Sequence[np.ndarray]
"""One array per 2D patch. The patches may differ in size."""

_REJECTED_RGBA = (0.84, 0.15, 0.16, 0.75)
_PANEL_INCHES = 1.7


def draw_curves(path: Path, log: Sequence[Mapping[str, float]], names: Sequence[str]) -> None:
    """Save the curves of the loss, the rejection rate, the estimated noise rate and the validation score.

    Args:
        path: The image file to write.
        log: The rows of the training log, each with a `step`. A panel is omitted if no row has a value for it.
        names: The class names. With more than 20, only the overall rejection rate is drawn.
    """
    colours = dict(zip(names[1:], cycle(np.divide(COLOURS, 255)), strict=False))
    panels = {  # title -> log column -> legend entry
        "Loss": {"loss": ""},
        "Given labels rejected": {f"rejected_{name}": name for name in names} if len(names) <= 20 else {"rejected": ""},
        "Estimated fraction of wrong labels": {"estimated_noise_rate": ""},
        "Validation Dice against noisy masks": {"validation_dice_against_noisy_masks": ""},
        "Validation accuracy against noisy labels": {"validation_accuracy_against_noisy_labels": ""},
    }
    panels = {title: lines for title, lines in panels.items() if any(key in row for row in log for key in lines)}
    figure = Figure(figsize=(4.2 * max(len(panels), 1), 3.2), layout="constrained")
    for index, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), index, title=title, xlabel="step")
        for key, name in lines.items():
            steps, values = ([row[column] for row in log if key in row] for column in ("step", key))
            axes.plot(steps, values, ".-", ms=3, color=colours.get(name, "black"), label=escape_text(name))
        if len(lines) > 1:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.set_ylim(0, max(axes.get_ylim()[1], 0.01))
            axes.legend(fontsize=7, frameon=False, ncols=1 + len(lines) // 10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def draw_selection(
    path: Path, images: Planes, masks: Mapping[str, Planes], kept: Mapping[str, np.ndarray], labels: LabelSet
) -> None:
    """Save a grid with one row per 2D patch: the image, each mask, and the pixels that each selection rejected.

    Args:
        path: The image file to write.
        images: The (channel, down, right) values of each patch.
        masks: For each column title, the (down, right) class indices of each patch.
        kept: For each column title, a (patch, down, right) array that is True where the given label was selected.
        labels: The source of the class colours.
    """
    titles = ["image", *masks, *kept]
    figure = Figure(figsize=(_PANEL_INCHES * len(titles), _PANEL_INCHES * len(images) + 0.3))
    palette = np.zeros((256, 4))
    palette[1 : len(labels)] = [(*np.divide(label.colour, 255), 0.55) for label in labels.labels[1:]]
    top = 1 - 0.3 / figure.get_figheight()
    for index, image in enumerate(images):
        overlays = [palette[0], *(palette[mask[index]] for mask in masks.values())]
        overlays += [~selection[index, ..., None] * _REJECTED_RGBA for selection in kept.values()]
        axes = figure.add_axes((0, top * (1 - (index + 1) / len(images)), 1, top / len(images)))
        axes.imshow(np.hstack([_render_panel(image, overlay) for overlay in overlays]))
        axes.set_axis_off()
    for index, title in enumerate(titles):
        figure.text((index + 0.5) / len(titles), (1 + top) / 2, escape_text(title), ha="center", va="center", size=9)
    figure.savefig(path, dpi=90)


def _render_panel(image: np.ndarray, overlay: np.ndarray) -> np.ndarray:
    """Blend an RGBA overlay onto a (channel, down, right) image, and centre the RGB result in a white square."""
    pixels = np.moveaxis(image[: 3 if len(image) == 3 else 1], 0, -1)
    low, high = np.percentile(pixels, [0.5, 99.5])
    pixels, opacity = ((pixels - low) / max(high - low, 1e-6)).clip(0, 1), overlay[..., 3:]
    padding = round(1.03 * max(pixels.shape[:2])) - np.array(pixels.shape[:2])
    margins = [*zip(padding // 2, padding - padding // 2, strict=True), (0, 0)]
    return np.pad((1 - opacity) * pixels + opacity * overlay[..., :3], margins, constant_values=1).clip(0, 1)


def escape_text(text: str) -> str:
    """Escape the dollar signs in user-supplied text, which Matplotlib would parse as mathtext."""
    return text.replace("$", r"\$")
