"""Writing a predictor as ONNX, with a description of its input."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from stocot_seg.core.settings import Normalisation
from stocot_seg.io.output import create_output_directory, write_json
from stocot_seg.training.run import Run
from stocot_seg.transforms.intensity import IMAGENET_STATISTICS

AXIS_NAMES = {1: ["time"], 2: ["down", "right"], 3: ["slice", "down", "right"]}
ORIENTATION_STEP = (
    "Reorder and flip the axes, without resampling, to (slice, down, right) as a viewer shows them: for an axial scan "
    "slices rise to the head, rows run to the back and columns to the patient's left. A 2D image is (row, column)."
)


def write_onnx_model(
    predictor: nn.Module, run: Run, out: Path, details: Mapping[str, Any], dynamic_axes: Mapping[int, Any]
) -> None:
    """Write `model.onnx` and `model.json` to the new directory `out`.

    Args:
        predictor: On the CPU, in float32.
        run: The run that it was loaded from.
        out: The output directory.
        details: The task's entries of `model.json`.
        dynamic_axes: A `torch.export.Dim` for each input axis of variable size, beside the batch.
    """
    plan, channels = run.settings.plan, run.description.channels
    program: Any = torch.onnx.export(
        predictor.eval(),
        (torch.zeros(2, len(channels), *plan.patch),),
        input_names=["input"],
        output_names=["probabilities"],
        dynamic_shapes=[{0: torch.export.Dim("batch"), **dynamic_axes}],
        verbose=False,
    )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which hold local paths
    inputs = [
        {"name": name, "normalisation": _format_normalisation(rule, index if len(channels) == 3 else 1)}
        for index, (name, rule) in enumerate(zip(channels, plan.normalisation, strict=True))
    ]
    with create_output_directory(out):
        program.save(out / "model.onnx", external_data=False)
        axes = ["batch", "channel", *AXIS_NAMES[plan.dimensions]]
        write_json(out / "model.json", {"format": 1, "axes": axes, "channels": inputs, **details})


def _format_normalisation(rule: Normalisation, colour_index: int) -> str:
    if isinstance(rule, tuple):
        low, high = rule
        return f"(clip(x, {low}, {high}) - {(low + high) / 2}) / {(high - low) / 4}"
    if rule == "8-bit":
        return "(x - {}) / {}".format(*IMAGENET_STATISTICS[colour_index])
    return f"clip((x - mean(x)) / {'std(x)' if rule == 'z-score' else 'mean_of_channel_stds'}, -10, 10)"
