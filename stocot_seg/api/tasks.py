"""The one branch on the task."""

from stocot_seg import classification, segmentation
from stocot_seg.datasets.case import Dataset
from stocot_seg.tasks.protocol import Task
from stocot_seg.training.run import Run


def resolve_task(source: Dataset | Run) -> Task:
    """Return the task for the labels of a data set or a run."""
    return classification if source.has_classes else segmentation
