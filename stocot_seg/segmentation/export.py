"""`export` for masks."""

from pathlib import Path

from torch.export import Dim

from stocot_seg.datasets.labels import LabelSet
from stocot_seg.segmentation.prediction import load_predictor
from stocot_seg.tasks.export import AXIS_NAMES, ORIENTATION_STEP, write_onnx_model
from stocot_seg.training.run import Run


def export_model(run: Run[LabelSet], out: Path) -> None:
    """Write the run's predictor to `out`, for images of any size that is a multiple of its stride."""
    plan = run.settings.plan
    details = {
        "spacing": plan.spacing,
        "unit": plan.unit,
        "smallest_size": plan.patch,
        "size_multiple": plan.stride,
        "labels": [{"value": label.value, "name": label.name} for label in run.description.labels.labels],
        "steps": [
            ORIENTATION_STEP,
            "Normalise each channel over the whole scan.",
            "Resample linearly to 'spacing', along each axis that is over 3% off. In 2D, slices are the batch.",
            "Pad with zeros, half before (rounded down), to 'smallest_size' and a multiple of 'size_multiple'.",
            "Crop the probabilities, resample them linearly to the scan, and take the most probable of 'labels'.",
        ],
    }
    dynamic_axes = {axis: plan.stride * Dim(name) for axis, name in enumerate(AXIS_NAMES[plan.dimensions], 2)}
    write_onnx_model(load_predictor(run, "cpu", precision="float32"), run, out, details, dynamic_axes)
