"""`evaluate`."""

from pathlib import Path

from stocot_seg.api.tasks import resolve_task
from stocot_seg.core.settings import Config, PathArgument, load_settings
from stocot_seg.datasets.layouts import open_split
from stocot_seg.datasets.traversal import ProgressCallback
from stocot_seg.io.output import require_empty_directory
from stocot_seg.metrics.distances import Hd95
from stocot_seg.tasks.scores import MetricOptions, Scores


def evaluate(
    predictions: PathArgument,
    reference: PathArgument,
    out: PathArgument | None = None,
    *,
    split: str | None = None,
    hd95: Hd95 = "larger",
    tolerance_mm: float = 2.0,
    medpy: bool = False,
    config: Config = None,
    progress: ProgressCallback | None = None,
) -> Scores:
    """Score masks (Dice, Hausdorff distance, ASSD and more) or class labels (accuracy, AUC).

    Args:
        predictions: A directory of masks named by case id, or a table of classes.
        reference: A manifest, a directory in a known layout, or a directory of masks.
        out: A new or empty directory for the tables; by default none are written.
        split: Only the cases of this split: 'train', 'validation' or 'test'.
        hd95: The 'larger' of both directions' 95th percentiles, as in MONAI; or that of both 'pooled', as in MedPy.
        tolerance_mm: The tolerance of the surface Dice.
        medpy: Let MedPy compute the distances, by its definitions.
        config: Settings, of which `data` says how to read the files.
        progress: Called with the number of cases done, and their total.

    Returns:
        The rows per case in `cases`, the `summary` with intervals, the `means` by metric, and for masks `dice`.

    Raises:
        InputError: If a case has no prediction, a file cannot be read, or `out` is in use.

    Example:
        >>> stocot_seg.evaluate("phantoms/labels", "phantoms", split="test").dice
        1.0
    """
    options = MetricOptions("pooled" if medpy else hd95, tolerance_mm, medpy, progress)
    if out is not None:
        require_empty_directory(Path(out))
    dataset = open_split(reference, load_settings(config).data, split)
    scores = resolve_task(dataset).score_predictions(Path(predictions), dataset, options)
    if out is not None:
        scores.write_files(Path(out))
    return scores
