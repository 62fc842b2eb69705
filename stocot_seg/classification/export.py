"""`export` for class labels."""

from pathlib import Path

from stocot_seg.classification.prediction import load_predictor
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.tasks.export import ORIENTATION_STEP, write_onnx_model
from stocot_seg.training.run import Run

_RESIZING_STEP = "Resize linearly to 'size', after averaging where it shrinks by half."
_SIGNAL_STEPS = [
    "Give voltages in mV. Normalise each channel, and resample to 'rate_hz'.",
    "Average the probabilities of evenly spaced windows of 'size' that overlap by half or more.",
]


def export_model(run: Run[ClassSet], out: Path) -> None:
    """Write the run's predictor to `out`, for inputs of the planned size."""
    plan, labels, flips = run.settings.plan, run.description.labels, run.settings.augmentation.flips
    steps = [ORIENTATION_STEP, "Normalise each channel.", _RESIZING_STEP]
    if flips:
        axes = "all axes" if flips is True else "right"
        steps.append(f"Average the probabilities over all mirror images along {axes}.")
    if plan.dimensions == 1:
        steps = _SIGNAL_STEPS
    details = {"size": plan.patch, "rate_hz": plan.rate_hz, "classes": labels.names, "multi_label": labels.multi_label}
    write_onnx_model(load_predictor(run, "cpu", precision="float32"), run, out, details | {"steps": steps}, {})
