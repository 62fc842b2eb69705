"""The loss and the rejection rates over the steps between two rows of the log."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor

from stocot_seg.methods.batch import Batch, Outcome

type LogRow = dict[str, float]

_COUNTING_INTERVAL = 4
"""Rejection rates are counted on one batch in this many."""


@dataclass
class MetricAccumulator:
    """Collects steps. Its sums stay on the device, so that adding a step never synchronises with it."""

    class_names: list[str]
    _losses: list[Tensor] = field(default_factory=list)
    _counts: list[Tensor] = field(default_factory=list)
    _skipped_count: int = 0

    def add_step(self, batch: Batch, outcome: Outcome | None) -> None:
        """Count a step; `outcome` is None if it was skipped."""
        if outcome is None:
            self._skipped_count += 1
            return
        self._losses.append(outcome.loss)
        if len(self._losses) % _COUNTING_INTERVAL == 1:
            labels = batch.one_hot_labels.flatten(2)
            kept = torch.stack(outcome.kept).float().mean(dim=0).flatten(1).unsqueeze(1) if outcome.kept else 1
            self._counts.append(torch.stack([labels.sum(dim=(0, 2)), (labels * kept).sum(dim=(0, 2))]))

    def compute_row(self) -> LogRow:
        """Return the mean loss, and the fraction of given labels that was rejected, overall and per class."""
        row: LogRow = {"skipped_batches": self._skipped_count}
        if self._losses:
            seen, kept = torch.stack(self._counts).sum(dim=0)
            row |= {"loss": float(torch.stack(self._losses).mean()), "rejected": float(1 - kept.sum() / seen.sum())}
            row |= zip((f"rejected_{name}" for name in self.class_names), (1 - kept / seen).tolist(), strict=True)
        return {name: value for name, value in row.items() if name == "loss" or not math.isnan(value)}
