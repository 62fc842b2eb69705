"""`predict` and `export`, which use a finished run's model."""

from pathlib import Path

from stocot_seg.api.tasks import resolve_task
from stocot_seg.core.errors import InputError, require_extra
from stocot_seg.core.settings import PathArgument
from stocot_seg.datasets.layouts import open_split
from stocot_seg.datasets.traversal import ProgressCallback
from stocot_seg.io.formats import MaskFormat
from stocot_seg.io.output import create_output_directory, require_empty_directory
from stocot_seg.tasks.records import InferenceOptions
from stocot_seg.training.run import Run


def predict(
    run: PathArgument,
    data: PathArgument,
    out: PathArgument,
    *,
    split: str | None = None,
    format: MaskFormat = "same",
    probabilities: bool = False,
    device: str = "auto",
    progress: ProgressCallback | None = None,
) -> dict[str, Path]:
    """Segment scans, each on exactly its own grid; or classify samples.

    Args:
        run: The directory that `train` wrote.
        data: An image, a directory or a manifest.
        out: A new or empty directory.
        split: Only the cases of this split: 'train', 'validation' or 'test'.
        format: Of the masks: 'same' as the input, 'nifti', 'seg.nrrd' or 'dicom-seg'.
        probabilities: Also write `<id>.npz` with each mask's probabilities, as (class, k, j, i).
        device: 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps'.
        progress: Called with the number of cases done, and their total.

    Returns:
        By case id, the file with its result: the mask `<id>.<ext>`, or for class labels `predictions.csv`.

    Raises:
        InputError: If the run is unfinished, `out` is in use, or cases cannot be read. The readable cases are written
            first.

    Example:
        >>> stocot_seg.predict("run", "phantoms", "predictions", split="test")["phantom-012"].name
        'phantom-012.png'
    """
    options, opened = InferenceOptions(device, format, progress, probabilities), Run.open(Path(run))
    dataset = open_split(data, opened.settings.data, split)
    problems: list[str] = []
    with create_output_directory(Path(out)) as directory:
        if not (paths := resolve_task(opened).write_predictions(opened, dataset, directory, options, problems)):
            raise InputError(*problems)
    if problems:
        raise InputError(*problems, f"The other {len(paths)} cases were written to {out}.")
    return paths


def export(run: PathArgument, out: PathArgument) -> Path:
    """Write all of a run's networks as one ONNX model that gives their mean probabilities, in float32.

    Args:
        run: The directory that `train` wrote.
        out: A new or empty directory.

    Returns:
        The path of `model.onnx`. `model.json` beside it gives the input's axes and preprocessing, and the labels.

    Raises:
        InputError: If the run is unfinished, `out` is in use, or the `onnx` extra is not installed.

    Example:
        >>> stocot_seg.export("run", "onnx").name
        'model.onnx'
    """
    require_empty_directory(Path(out))
    with require_extra("onnx"):
        import onnxscript  # noqa: F401
    opened = Run.open(Path(run))
    resolve_task(opened).export_model(opened, Path(out))
    return Path(out, "model.onnx")
