"""Networks that predict together."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from stocot_seg.training.devices import Compute


class Ensemble(nn.Module):
    """The mean of `networks`, which are in evaluation mode and on the device of `compute`."""

    def __init__(self, networks: Iterable[nn.Module], compute: Compute) -> None:
        super().__init__()
        self.networks: Any = nn.ModuleList(networks)
        self._compute = compute

    @torch.no_grad()
    def forward(self, inputs: Tensor) -> Tensor:
        """Map (batch, channel, ...) inputs to (batch, class, ...) mean probabilities."""
        first, *others = self.networks
        total = self._compute.run_network(first, inputs).softmax(dim=1)
        for network in others:
            total += self._compute.run_network(network, inputs).softmax(dim=1)
        return total.div_(len(self.networks))

    @torch.no_grad()
    def extract_features(self, inputs: Tensor, *, early: bool = False) -> Tensor:
        """Return (batch, feature): each classifier's input to its last layer, or its `early` feature maps' means."""
        extractors = (network.extract_textures if early else network.extract_features for network in self.networks)
        return torch.cat([self._compute.run_network(extract, inputs) for extract in extractors], dim=1)
