"""The processes that torchrun starts. Without it there is one, and no collective operation communicates."""

import atexit
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from typing import Any

import torch
from torch import Tensor, distributed

from stocot_seg.core.errors import InputError, collect_problems

PROCESS_GROUP_TIMEOUT = timedelta(hours=24)
"""The other processes wait while the main one reads a large data set. A process that dies is noticed at once."""


@dataclass(frozen=True)
class Processes:
    """This process's rank among all. All must make the same calls in the same order, each from its main thread."""

    rank: int = 0
    count: int = 1

    @property
    def is_main(self) -> bool:
        """Whether this process writes the files and calls the callbacks."""
        return self.rank == 0

    def all_gather_object[Value](self, value: Value) -> list[Value]:
        """Return every process's picklable `value`, by rank."""
        if self.count == 1:
            return [value]
        values: list[Any] = [None] * self.count
        distributed.all_gather_object(values, value)
        return values

    def run_on_main[Result](self, function: Callable[[], Result]) -> Result | None:
        """Call `function` in the main process, and return its result there. The others wait, and return None.

        Raises:
            InputError: In every process, if `function` raises it.
        """
        problems: list[str] = []
        with collect_problems(problems):
            result = function() if self.is_main else None
        if problems := self.all_gather_object(problems)[0]:
            raise InputError(*problems)
        return result

    def all_gather(self, tensor: Tensor) -> Tensor:
        """Concatenate every process's `tensor` along the first axis."""
        if self.count == 1:
            return tensor
        parts = [torch.empty_like(tensor, memory_format=torch.contiguous_format) for _ in range(self.count)]
        distributed.all_gather(parts, tensor.contiguous())
        return torch.cat(parts)

    def all_reduce_max(self, value: float) -> float:
        """Return the maximum of `value` over the processes."""
        return value if self.count == 1 else float(self.all_gather(torch.tensor([value], dtype=torch.float64)).max())

    def all_reduce_mean(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its mean over the processes, in one message."""
        if self.count == 1 or not tensors:
            return
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(flat)
        for tensor, mean in zip(tensors, flat.div_(self.count).split([item.numel() for item in tensors]), strict=True):
            tensor.copy_(mean.view(tensor.shape))


def join_process_group() -> Processes:
    """Join the process group that torchrun describes in the environment, if it describes one."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "RANK" not in os.environ:
        return Processes()
    if not distributed.is_initialized():
        # Optimisers import this module, whose default arguments would then keep the group's threads alive until exit.
        import_module("torch.distributed.nn")
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
        backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
        distributed.init_process_group(backend, timeout=PROCESS_GROUP_TIMEOUT)
        atexit.register(distributed.destroy_process_group)
    return Processes(distributed.get_rank(), distributed.get_world_size())
