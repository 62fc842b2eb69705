"""The methods for class labels, with the user's own network and data set."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from stocot_seg.auditing.labels import LabelAudit
from stocot_seg.classification.audit import audit_with_opinion
from stocot_seg.classification.inputs import Indices
from stocot_seg.classification.methods import get_method
from stocot_seg.classification.networks import Classifier
from stocot_seg.classification.planning import adapt_settings
from stocot_seg.classification.predictor import Predictor
from stocot_seg.classification.training_data import ClassificationData, LabelledInputs
from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import Budget, Config, Plan, load_settings
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.methods.protocols import MethodContext
from stocot_seg.training.devices import Compute
from stocot_seg.training.loop import Callback, Training, run_training
from stocot_seg.training.processes import join_process_group

_DEFAULT_BATCH_SIZE, _DEFAULT_EPOCHS = 64, 40


@dataclass(frozen=True)
class TrainedClassifier:
    """The result of `train_classifier`.

    Attributes:
        networks: The user's modules, with their averaged weights, in evaluation mode.
        predict: Maps a batch of inputs to the networks' mean (batch, output) probabilities, on the CPU.
        audit: Of the training labels, with `suspicion`, `corrected`, `beliefs` and `noise_rate`.
        log: The rows of the training log.
    """

    networks: list[nn.Module]
    predict: Callable[[Tensor], Tensor]
    audit: LabelAudit
    log: list[dict[str, float]]


def train_classifier(
    network: Callable[[], nn.Module],
    dataset: Any,
    *,
    labels: ArrayLike | None = None,
    trusted: Sequence[bool] | None = None,
    method: str | None = None,
    config: Config = None,
    callbacks: Sequence[Callback] = (),
) -> TrainedClassifier:
    """Train your own network on noisy class labels, in memory.

    Args:
        network: Creates a new module that maps a batch of inputs to (batch, output) logits.
        dataset: `dataset[i]` is (input, label), with any augmentation. A label is a class index, or 0 or 1 per output.
        labels: All labels, (case,) or (case, output), if reading them from `dataset` is slow.
        trusted: A flag per case. Trusted labels are never rejected or changed.
        method: Any method for class labels; by default 'stocot'.
        config: Further settings: a YAML file or a mapping. The defaults are 40 epochs and batches of 64.
        callbacks: Each is called with a `Step` after every step.

    Returns:
        The networks, a function that predicts with them, and the audit of the labels.

    Raises:
        InputError: If `network` is a module itself, the labels do not fit its outputs, or a setting is invalid.

    Example:
        >>> inputs = torch.randn(200, 8)
        >>> dataset = torch.utils.data.TensorDataset(inputs, (inputs[:, 0] > 0).long())
        >>> trained = train_classifier(lambda: nn.Linear(8, 2), dataset, config={"budget": {"epochs": 2}})
        >>> trained.predict(inputs[:3]).shape, trained.audit.suspicion.shape
        (torch.Size([3, 2]), (200,))
    """
    if isinstance(network, nn.Module):
        raise InputError("A pair needs two networks. Pass a function that creates one, such as: lambda: MyNetwork().")
    settings, inputs, processes = load_settings(config, method=method), _DatasetInputs(dataset), join_process_group()
    given = np.asarray([np.asarray(dataset[index][1]) for index in range(len(dataset))] if labels is None else labels)
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        output_count = network().cpu().eval()(inputs.get_views(np.arange(1))[0]).shape[1]
    classes = ClassSet(names=tuple(map(str, range(output_count))), multi_label=given.size == len(given) * output_count)
    given = given.reshape(len(given), -1)
    if given.shape != (len(dataset), classes.cell_count) or not np.isin(given, range(classes.class_count)).all():
        raise InputError(
            f"The network has {output_count} outputs, so each of the {len(dataset)} labels must be a lower index, "
            f"or as many zeros and ones. Their shape is {given.shape}, and their range {given.min()} to {given.max()}."
        )
    flags = np.broadcast_to(False if trusted is None else trusted, len(given)).astype(bool)
    plan = Plan(batch=settings.plan.get_explicit_values().get("batch", _DEFAULT_BATCH_SIZE))
    settings = settings.model_copy(update={"plan": plan, "budget": settings.budget or Budget(epochs=_DEFAULT_EPOCHS)})
    settings = adapt_settings(settings, classes.cell_count)
    compute = Compute.select(settings.device, settings.precision)
    data = ClassificationData(LabelledInputs(inputs, given.astype(np.int64), flags), classes, settings, compute.device)
    rule = get_method(settings.method)(MethodContext(settings, data, {}))
    training = Training.start(rule, lambda: Classifier(network(), multi_label=classes.multi_label), compute, processes)
    run_training(training, callbacks if processes.is_main else ())
    predictor = Predictor(training.learners.get_model(), classes)
    opinion = {name: tensor.numpy() for name, tensor in training.method.get_opinion().items()}
    audit = audit_with_opinion(given, predictor.predict_samples(inputs).numpy(), flags.tolist(), opinion)
    networks = [wrapper.get_submodule("network") for wrapper in training.learners.averages]
    return TrainedClassifier(networks, predictor, audit, training.log)


class _DatasetInputs:
    """The `Inputs` of a user's data set, which need not be thread-safe."""

    def __init__(self, dataset: Any) -> None:
        self._dataset, self._lock = dataset, threading.Lock()

    def __len__(self) -> int:
        return len(self._dataset)

    def sample_augmented(self, indices: Indices, rng: np.random.Generator) -> Tensor:
        return self.get_views(indices)[0]

    def get_views(self, indices: Indices) -> tuple[Tensor, list[int]]:
        with self._lock:
            items = [torch.as_tensor(self._dataset[index][0]) for index in indices.tolist()]
        return torch.stack(items), [1] * len(items)
