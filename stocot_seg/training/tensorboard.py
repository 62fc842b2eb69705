"""The log as TensorBoard events. Importing this module needs the `tensorboard` extra."""

from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from stocot_seg.training.loop import Callback, Step


def create_tensorboard_callback(directory: Path) -> Callback:
    """Return a callback that writes each row of the log to `tensorboard/` in `directory`."""
    writer = SummaryWriter(directory / "tensorboard")

    def write_row(step: Step) -> None:
        if step.row:
            for name, value in step.row.items():
                writer.add_scalar(name, value, step.training.step)
            (writer.close if step.training.progress == 1 else writer.flush)()

    return write_row
