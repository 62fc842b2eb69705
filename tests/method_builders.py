"""Fake networks and training sets, for testing methods on values that can be computed by hand."""

from types import SimpleNamespace

import numpy as np
import torch

from stocot_seg.classification.methods import METHODS as CLASS_METHODS
from stocot_seg.core.settings import load_settings
from stocot_seg.methods.batch import Batch
from stocot_seg.methods.losses import encode_one_hot
from stocot_seg.methods.protocols import MethodContext
from stocot_seg.segmentation.methods import METHODS as MASK_METHODS

MASK_CLASS_COUNT = 3
IGNORE_LABEL = 255


class FakeLearners:
    """A `LearnerGroup` whose networks return the given logits, which accumulate the gradients."""

    def __init__(self, *logits):
        self.logits = [item.clone().requires_grad_() for item in logits]
        self.networks = [None] * len(logits)
        self.was_reset = False

    def map_networks(self, function):
        return [function(index) for index in range(len(self.networks))]

    def all_gather(self, tensor):
        return tensor

    def compute_logits(self, index, inputs):
        return self.logits[index]

    def step_optimisers(self, compute_loss):
        losses = torch.stack(self.map_networks(compute_loss))
        losses.sum().backward()
        return losses.mean().detach()

    def reset_networks(self):
        self.was_reset = True

    def get_gradient_mask(self, index):
        """Return the (batch, ...) flags of the instances with a non-zero gradient in network `index`."""
        return (self.logits[index].grad != 0).any(dim=1)


def make_random_labels(shape):
    """Return seeded uint8 labels from 0 to `MASK_CLASS_COUNT` - 1."""
    return torch.randint(MASK_CLASS_COUNT, shape, generator=torch.Generator().manual_seed(0), dtype=torch.uint8)


def make_confident_logits(labels, seed):
    """Return logits that give `labels` probabilities on both sides of the selection thresholds."""
    margins = 1 + 5 * torch.rand(labels.shape, generator=torch.Generator().manual_seed(seed))
    return encode_one_hot(labels, MASK_CLASS_COUNT) * margins.unsqueeze(1)


def make_mask_method(name, boundary_strictness=None, interior_strictness=None):
    """Create a method for masks; with (case, class) strictness values, after a scoring pass that returned them."""

    def run_scoring_pass(learners, *, caution, correct):
        return torch.tensor([boundary_strictness, interior_strictness or boundary_strictness]).transpose(0, 1)

    data = SimpleNamespace(run_scoring_pass=run_scoring_pass)
    method = MASK_METHODS[name](MethodContext(load_settings({}), data, {}))
    if boundary_strictness is not None:
        method.prepare_step(None, progress=0.5, epochs=10)
    return method


def run_mask_step(method, learners, labels, proposals=None, progress=0.5):
    """Run one seeded step on a batch of `labels`, and return its outcome."""
    proposals = torch.full_like(labels, IGNORE_LABEL) if proposals is None else proposals
    batch = Batch(None, labels, proposals, torch.arange(len(labels)), MASK_CLASS_COUNT)
    return method.run_step(learners, batch, progress, np.random.default_rng(0))


def make_binary_probabilities(*class_0_probabilities):
    """Return (case, 2, cell) probabilities from each case's probability of class 0, or a list with one per cell."""
    class_0 = torch.tensor(class_0_probabilities).view(len(class_0_probabilities), -1)
    return torch.stack([class_0, 1 - class_0], dim=1)


class ClassMethodHarness:
    """Runs a method for class labels on one batch that is the whole training set, with fixed predictions.

    Args:
        name: The method's name.
        labels: Per case, a class index or a list with one per cell.
        *predictions: Per network, each case's probability of class 0.
        trusted: The indices of the trusted cases.
        features: (case, feature); by default constant.
        class_count: The number of classes.
        **config: Settings.

    Attributes:
        predictions: Per network, (case, class, cell) probabilities. A test may replace them between steps.
        learners: The `FakeLearners` of the latest step.
    """

    def __init__(self, name, labels, *predictions, trusted=(), features=None, class_count=2, **config):
        labels, cases = torch.tensor(labels).view(len(labels), -1), torch.arange(len(labels))
        is_trusted, proposals = torch.isin(cases, torch.tensor(trusted)), torch.full_like(labels, class_count)
        inputs = torch.zeros(len(labels), 1)
        self.batch = Batch(inputs, labels, proposals, cases, class_count, trusted=is_trusted[:, None])
        self.predictions = [make_binary_probabilities(*item) for item in predictions]
        data = SimpleNamespace(
            class_count=class_count,
            labels=labels,
            trusted=is_trusted,
            create_batch=lambda cases, rng: self.batch,
            predict_cases=lambda learners, network, cases=slice(None): self.predictions[network][cases],
            extract_features=lambda learners, early=False: inputs if features is None else features,
        )
        self.method = CLASS_METHODS[name](MethodContext(load_settings(config), data, {}))

    def run_step(self, progress, epochs=0):
        """Prepare and run one seeded step, and return its outcome."""
        self.learners = FakeLearners(*(item.log() for item in self.predictions))
        self.method.prepare_step(self.learners, progress, epochs)
        return self.method.run_step(self.learners, self.batch, progress, np.random.default_rng(0))

    def get_trained_cases(self, network):
        """Return the indices of the cases that gave `network` a non-zero gradient in the latest step."""
        return self.learners.get_gradient_mask(network).flatten().nonzero().flatten().tolist()


def simulate_noisy_labels(transition, separation, class_frequencies=None, case_count=6000):
    """Return true classes, labels drawn from `transition`, and the probabilities of a calibrated model.

    `separation` is the distance of each class's mean from the origin, in standard deviations of the model's features.
    """
    rng, class_count = np.random.default_rng(0), len(transition)
    prior = np.full(class_count, 1 / class_count) if class_frequencies is None else np.array(class_frequencies)
    true_classes = rng.choice(class_count, case_count, p=prior)
    features = separation * np.eye(class_count)[true_classes] + rng.normal(size=(case_count, class_count))
    joint = prior * np.exp(separation * features)
    labels = (np.cumsum(transition, axis=1)[true_classes] < rng.random((case_count, 1))).sum(axis=1)
    return true_classes, labels, joint / joint.sum(axis=1, keepdims=True)
