"""What methods need from the networks and from the training set. The packages above implement these."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from numpy.random import Generator
from torch import Tensor, nn

from stocot_seg.core.settings import Settings
from stocot_seg.methods.batch import Batch

type State = dict[str, Tensor]
"""Tensors by name, as checkpoints store them."""


class MethodContext[Data](NamedTuple):
    """What a method shares with its components.

    Attributes:
        settings: The run's settings.
        data: The training set.
        state: All that is remembered between steps. Checkpoints store it, and it must be equal in all processes.
    """

    settings: Settings
    data: Data
    state: State


class Model(Protocol):
    """Networks in evaluation mode that predict together."""

    def __call__(self, inputs: Tensor, /) -> Tensor:
        """Map (batch, channel, ...) inputs to (batch, class, ...) mean probabilities."""

    def extract_features(self, inputs: Tensor, *, early: bool = False) -> Tensor:
        """Return (batch, feature): each classifier's input to its last layer, or its `early` feature maps' means."""


class LearnerGroup(Protocol):
    """The networks under training, in one or several processes."""

    networks: nn.ModuleList

    def map_networks[Result](self, function: Callable[[int], Result]) -> list[Result]:
        """Call `function` with each network's index, concurrently where that is faster."""

    def map_items[Item, Result](self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Distribute `items` over the processes and their threads, and return all results in every process.

        An item's index alone decides which process gets it, so a second call can use what the first left there.
        """

    def all_gather(self, tensor: Tensor) -> Tensor:
        """Concatenate every process's `tensor` along the first axis."""

    def compute_logits(self, index: int, inputs: Tensor) -> Tensor:
        """Run network `index` in training mode, and return float32 (batch, class, ...) logits."""

    def step_optimisers(self, compute_loss: Callable[[int], Tensor]) -> Tensor:
        """Step each network on `compute_loss(index)`, and return the mean loss."""

    def reset_networks(self) -> None:
        """Restore the initial weights and optimiser states."""

    def get_model(self, index: int | None = None) -> Model:
        """Return the weight-averaged network `index`, or the ensemble of all."""


class MaskData(Protocol):
    """A training set of masks."""

    def run_scoring_pass(self, learners: LearnerGroup, *, caution: float, correct: bool) -> Tensor:
        """Audit every training mask; if `correct`, later batches propose the corrections.

        Args:
            learners: The networks that score the masks.
            caution: Subtracted from the log-odds that a structure is wrong.
            correct: Whether to compute corrections.

        Returns:
            (case, 2, class) strictness from 0 to 1 for each given label, at its boundary and in its interior.
        """


class ClassData(Protocol):
    """A training set with class labels. A case has one cell; or, if multi-label, a two-class cell per label.

    Attributes:
        class_count: The number of classes of each cell.
        labels: (case, cell) given class indices.
        trusted: (case,) flags.
    """

    class_count: int
    labels: Tensor
    trusted: Tensor

    def create_batch(self, cases: Tensor, rng: Generator) -> Batch:
        """Return the cases with these indices, newly augmented."""

    def predict_cases(self, learners: LearnerGroup, network: int, cases: Tensor | None = None) -> Tensor:
        """Return one weight-averaged network's (case, class, cell) probabilities for `cases`, or for all."""

    def extract_features(self, learners: LearnerGroup, *, early: bool = False) -> Tensor:
        """Return (case, feature) on the CPU: see `Model.extract_features`."""
