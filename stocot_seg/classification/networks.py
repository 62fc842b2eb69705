"""Classification networks for signals, 2D images and volumes."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from stocot_seg.classification.pretrained import create_timm_network, read_weights
from stocot_seg.core.settings import Plan
from stocot_seg.datasets.classes import ClassSet
from stocot_seg.training.run import Run

_CONVOLUTIONS = {1: nn.Conv1d, 2: nn.Conv2d, 3: nn.Conv3d}
_BATCH_NORMS = {1: nn.BatchNorm1d, 2: nn.BatchNorm2d, 3: nn.BatchNorm3d}
_MAX_STEM_OUTPUT_SIZE = {1: 128, 2: 24, 3: 16}
"""By rank, the longest side after the first layer of the 'small' network, whose stride is at least 2."""


class Classifier(nn.Module):
    """Adapts any classification network to the interface that the methods use.

    Args:
        network: Maps (batch, channel, ...) inputs to (batch, output) logits.
        multi_label: Whether each output is a binary label (a cell with two classes), rather than one class of one cell.
    """

    def __init__(self, network: nn.Module, *, multi_label: bool) -> None:
        super().__init__()
        self.network, self._multi_label = network, multi_label

    def forward(self, inputs: Tensor) -> Tensor:
        """Map (batch, channel, ...) inputs to (batch, class, cell) logits."""
        logits: Tensor = self.network(inputs)
        return torch.stack([torch.zeros_like(logits), logits], dim=1) if self._multi_label else logits.unsqueeze(2)

    def extract_features(self, inputs: Tensor) -> Tensor:
        """Return the (batch, feature) input of the last linear layer, or the logits if there is no such layer."""
        heads = [layer for layer in self.modules() if isinstance(layer, nn.Linear)]
        return (self._run_until(heads[-1], inputs) if heads else self.network(inputs)).flatten(1)

    def extract_textures(self, inputs: Tensor) -> Tensor:
        """Return the (batch, feature) means of the second convolution's input maps; empty without such a layer."""
        convolutions = [layer for layer in self.modules() if isinstance(layer, tuple(_CONVOLUTIONS.values()))]
        if len(convolutions) < 2:
            return torch.empty(len(inputs), 0, device=inputs.device)
        features = self._run_until(convolutions[1], inputs)
        return features.reshape(*features.shape[:2], -1).float().mean(dim=2).view(len(inputs), -1)

    def _run_until(self, layer: nn.Module, inputs: Tensor) -> Tensor:
        """Return the input of `layer`, or the network's output if it never calls `layer`."""

        def stop_forward_pass(_: nn.Module, arguments: tuple[Tensor, ...]) -> None:
            raise StopIteration(arguments[0])

        with layer.register_forward_pre_hook(stop_forward_pass):
            try:
                features: Tensor = self.network(inputs)
            except StopIteration as stop:
                features = stop.value
        return features


def create_network_factory(run: Run[ClassSet], *, pretrained: bool = False) -> Callable[[], nn.Module]:
    """Return a function that creates one of the run's classifiers.

    Args:
        run: Its plan names the architecture. With `plan.weights`, that is timm's.
        pretrained: Whether to initialise from `plan.weights`, if set. They are read once, by this call. Otherwise
            they are not needed, as when the run's trained weights are loaded next.

    Raises:
        InputError: If `plan.weights` cannot be read or do not fit the network.
    """
    plan, labels = run.settings.plan, run.description.labels
    sizes = len(run.description.channels), len(labels.names)
    weights = read_weights(plan.weights) if pretrained and plan.weights else None

    def create_network() -> nn.Module:
        network = create_timm_network(plan, *sizes, weights) if plan.weights else create_classifier(plan, *sizes)
        return Classifier(network, multi_label=labels.multi_label)

    if weights is not None:
        create_network()  # rejects weights that do not fit, before the run directory is committed
    return create_network


def create_classifier(plan: Plan, in_channels: int, output_count: int) -> nn.Module:
    """Create a randomly initialised `plan.network`, which maps (batch, channel, ...) to (batch, output) logits."""
    if plan.network in _BUILDERS:
        return _BUILDERS[plan.network](plan, in_channels, output_count)
    from monai.networks import nets  # takes seconds to import

    options: dict[str, int] = {"in_channels": in_channels, "out_channels": output_count}
    if plan.network.startswith("resnet"):
        options = {"n_input_channels": in_channels, "num_classes": output_count}
        options |= {"conv1_t_stride": 2, "bias_downsample": False}
    network: nn.Module = getattr(nets, plan.network)(spatial_dims=plan.dimensions, **options)
    return network


class _MeanMaxPool(nn.Module):
    """Concatenates global average pooling and global max pooling."""

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([features.flatten(2).mean(dim=2), features.flatten(2).amax(dim=2)], dim=1)


class _ResidualBlock1d(nn.Module):
    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(*_create_block(1, width, width, 5, stride), *_create_block(1, width, width)[:-1])
        self.shortcut = nn.Sequential(*_create_block(1, width, width, 1, stride)[:-1]) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(self.path(features) + self.shortcut(features))


def _create_block(rank: int, in_width: int, out_width: int, kernel_size: int = 3, stride: int = 1) -> list[nn.Module]:
    """Create a padded convolution, a batch norm and a ReLU."""
    convolution = _CONVOLUTIONS[rank](in_width, out_width, kernel_size, stride, (kernel_size - 1) // 2, bias=False)
    return [convolution, _BATCH_NORMS[rank](out_width), nn.ReLU(inplace=True)]


def _create_small(plan: Plan, in_channels: int, output_count: int) -> nn.Module:
    """Create a CNN with two convolutions per level. The first is strided, so no layer runs at full resolution."""
    rank, widths = plan.dimensions, plan.widths
    kernel_size = 5 if rank == 1 else 3
    stride = max(2, math.ceil(max(plan.patch) / _MAX_STEM_OUTPUT_SIZE[rank]))
    layers = _create_block(rank, in_channels, widths[0], stride + kernel_size - stride % 2, stride)
    layers += _create_block(rank, widths[0], widths[0], kernel_size)
    for in_width, width in pairwise(widths):
        layers += _create_block(rank, in_width, width, kernel_size, 2) + _create_block(rank, width, width, kernel_size)
    head = nn.Linear(2 * widths[-1], output_count)
    for parameter in head.parameters():
        nn.init.zeros_(parameter)  # random initial logits would dominate the weak signal in very noisy labels
    return nn.Sequential(*layers, _MeanMaxPool(), head)


def _create_cnn4(plan: Plan, in_channels: int, output_count: int) -> nn.Module:
    """Create the stochastic co-teaching paper's network for MNIST."""
    feature_count = 64 * math.prod((size - 4) // 2 for size in plan.patch)
    layers = [nn.Conv2d(in_channels, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Dropout(0.25), nn.Flatten(), nn.Linear(feature_count, 128), nn.ReLU()]
    return nn.Sequential(*layers, nn.Dropout(0.5), nn.Linear(128, output_count))


def _create_cnn6(plan: Plan, in_channels: int, output_count: int) -> nn.Module:
    """Create the Co-Correcting paper's network for MNIST."""
    layers: list[nn.Module] = []
    for widths in ((in_channels, 64, 64), (64, 128, 128), (128, 196, 16)):
        layers += [*_create_block(2, *widths[:2]), *_create_block(2, *widths[1:]), nn.MaxPool2d(2, ceil_mode=True)]
    feature_count = 16 * math.prod(math.ceil(size / 8) for size in plan.patch)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(feature_count, output_count))


def _create_cnn9(plan: Plan, in_channels: int, output_count: int) -> nn.Module:
    """Create the co-teaching paper's network for CIFAR."""
    layers: list[nn.Module] = []
    for index, (in_width, width) in enumerate(pairwise((in_channels, 128, 128, 128, 256, 256, 256, 512, 256, 128))):
        convolution = nn.Conv2d(in_width, width, 3, padding=1 if index < 6 else 0, bias=False)
        layers += [convolution, nn.BatchNorm2d(width), nn.LeakyReLU(0.01, inplace=True)]
        if index in (2, 5):
            layers += [nn.MaxPool2d(2), nn.Dropout2d(0.25)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, output_count))


def _create_resnet1d(plan: Plan, in_channels: int, output_count: int) -> nn.Module:
    """Create the stochastic co-teaching paper's network for PTB-XL."""
    layers = [*_create_block(1, in_channels, 128, 7), *(_ResidualBlock1d(128, stride) for stride in (1, 2, 2))]
    layers += [_MeanMaxPool(), nn.BatchNorm1d(256), nn.Dropout(0.25), nn.Linear(256, 128), nn.ReLU()]
    return nn.Sequential(*layers, nn.BatchNorm1d(128), nn.Dropout(0.5), nn.Linear(128, output_count))


_BUILDERS = {
    "small": _create_small,
    "cnn4": _create_cnn4,
    "cnn6": _create_cnn6,
    "cnn9": _create_cnn9,
    "resnet1d": _create_resnet1d,
}
