"""The device and the precision in which networks run."""

import ctypes
import platform
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from stocot_seg.core.errors import InputError

_MEMORY_FORMATS = {4: torch.channels_last, 5: torch.channels_last_3d}


@dataclass(frozen=True)
class Compute:
    """A device, and the autocast type of the networks on it. Weights and losses stay float32."""

    device: torch.device
    dtype: torch.dtype

    @classmethod
    def select(cls, device: str = "auto", precision: str = "auto") -> Compute:
        """Resolve the settings `device` and `precision`. 'auto' prefers CUDA, then MPS, and the fastest safe type.

        Raises:
            InputError: If the machine has no such device.
        """
        counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
        names = [kind for kind, count in counts.items() if count]
        names += [f"{kind}:{index}" for kind in names for index in range(counts[kind])]
        if device != "auto" and device not in names:
            raise InputError(f"There is no device '{device}' here. Choose from: auto, {', '.join(names)}.")
        selected = torch.device(names[0] if device == "auto" else device)
        if selected.type == "cuda":
            torch.backends.cudnn.deterministic = True
        _retain_freed_memory()
        return cls(selected, _select_dtype(selected) if precision == "auto" else getattr(torch, precision))

    @property
    def is_accelerated(self) -> bool:
        """Whether the device is a GPU."""
        return self.device.type != "cpu"

    def set_seed(self, seed: int) -> None:
        """Seed the generator that dropout uses on this device."""
        (torch.manual_seed if self.is_accelerated else torch.default_generator.manual_seed)(seed)

    def move_network[Network: nn.Module](self, network: Network) -> Network:
        """Move `network` to the device, in channels-last layout, and return it."""
        network.to(self.device)
        for parameter in network.parameters():
            parameter.data = self._to_channels_last(parameter.data)
        return network

    def guard_convolutions(self, network: nn.Module) -> None:
        """Make convolutions on maps 1 or 2 voxels thick run in float32: a CPU's bfloat16 gradients are wrong there."""
        for layer in network.modules() if (self.device.type, self.dtype) == ("cpu", torch.bfloat16) else ():
            if isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Conv3d):
                layer.forward = partial(_convolve_guarded, layer.forward)  # type: ignore[method-assign]

    def run_network(self, network: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        """Run `network` under autocast. The result is float32 and contiguous, where softmax is fastest."""
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            outputs = network(self._to_channels_last(inputs.to(self.device)))
        return outputs.to(torch.float32, memory_format=torch.contiguous_format)

    def _to_channels_last(self, tensor: Tensor) -> Tensor:
        if tensor.ndim not in _MEMORY_FORMATS or self.device.type == "mps":
            return tensor
        return tensor.to(memory_format=_MEMORY_FORMATS[tensor.ndim])

    def __str__(self) -> str:
        return f"{self.device} in {str(self.dtype).removeprefix('torch.')}"


def _convolve_guarded(convolve: Callable[[Tensor], Tensor], maps: Tensor) -> Tensor:
    if min(maps.shape[2:]) > 2:
        return convolve(maps)
    with torch.autocast("cpu", enabled=False):
        return convolve(maps.float())


def _select_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    if device.type == "cpu" and any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16")):
        return torch.bfloat16
    return torch.float32  # emulated bfloat16 is slower, and half precision on MPS has not been shown to be safe


def _retain_freed_memory() -> None:
    """Stop glibc from returning each step's activations to the system, only to fault the pages in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for option, megabytes in ((trim_threshold, 512), (top_pad, 64), (mmap_threshold, 32)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)
