"""The networks under training, with their optimisers and running averages."""

import copy
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.modules.dropout import _DropoutNd

from stocot_seg.core.settings import Optimiser
from stocot_seg.methods.protocols import State
from stocot_seg.training.devices import Compute
from stocot_seg.training.ensemble import Ensemble
from stocot_seg.training.processes import Processes

_AVERAGING_WINDOW = 0.05
"""The running average of the weights spans about this fraction of the steps so far."""
_SGD_MOMENTUM = 0.9


class Learners:
    """One network or a pair: the implementation of `LearnerGroup`.

    Args:
        networks: Newly initialised.
        optimiser: Its settings. Without `averaging`, the averaged networks equal the trained ones.
        compute: The device and precision.
        processes: The processes that train copies of these networks.
    """

    def __init__(self, networks: list[nn.Module], optimiser: Optimiser, compute: Compute, processes: Processes) -> None:
        self.compute, self.processes, self._averaging = compute, processes, optimiser.averaging
        self.networks = nn.ModuleList(compute.move_network(network).train() for network in networks)
        self.averages = copy.deepcopy(self.networks).eval().requires_grad_(False)
        compute.guard_convolutions(self.networks)
        self._weights = [_list_float_tensors(network) for network in self.networks]
        self._averaged_weights = [_list_float_tensors(network) for network in self.averages]
        self._optimisers = [_create_optimiser(network, optimiser) for network in networks]
        needs_scaling = compute.dtype == torch.float16
        self._scalers = [torch.amp.GradScaler(compute.device.type, enabled=needs_scaling) for _ in networks]
        self._pool: ThreadPoolExecutor | None = None
        self._step_count = 0
        self._initial_state = {key: value.cpu().clone() for key, value in self.get_state().items()}

    @contextmanager
    def partition_threads(self) -> Iterator[None]:
        """On a CPU, run each network on its own share of the threads: small layers do not keep all of them busy."""
        thread_count, network_count = torch.get_num_threads(), len(self.networks)
        threads_each = thread_count // network_count
        # Concurrent networks would draw dropout's random numbers in an order that no seed determines.
        has_dropout = any(isinstance(layer, _DropoutNd) and layer.p for layer in self.networks.modules())
        if self.compute.is_accelerated or network_count == 1 or not threads_each or has_dropout:
            yield
            return
        torch.set_num_threads(threads_each)
        try:
            with ThreadPoolExecutor(network_count - 1, "", torch.set_num_threads, (threads_each,)) as self._pool:
                yield
        finally:
            self._pool = None
            torch.set_num_threads(thread_count)

    def map_networks[Result](self, function: Callable[[int], Result]) -> list[Result]:
        """Call `function` with each network's index; concurrently within `partition_threads`."""
        if self._pool is None:
            return [function(index) for index in range(len(self.networks))]
        futures = [self._pool.submit(function, index) for index in range(1, len(self.networks))]
        return [function(0), *(future.result() for future in futures)]

    def map_items[Item, Result](self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Distribute `items` round-robin over the processes and their threads, and return all results in each."""
        local_items, stride = list(items)[self.processes.rank :: self.processes.count], len(self.networks)
        results = _interleave(self.map_networks(lambda start: [function(item) for item in local_items[start::stride]]))
        return _interleave(self.processes.all_gather_object(results))

    def all_gather(self, tensor: Tensor) -> Tensor:
        """Concatenate every process's `tensor` along the first axis."""
        return self.processes.all_gather(tensor)

    def compute_logits(self, index: int, inputs: Tensor) -> Tensor:
        """Run network `index` in training mode, and return float32 (batch, class, ...) logits."""
        return self.compute.run_network(self.networks[index], inputs)

    def get_model(self, index: int | None = None) -> Ensemble:
        """Return the weight-averaged network `index`, or the ensemble of all."""
        return Ensemble(self.averages if index is None else [self.averages[index]], self.compute)

    def step_optimisers(self, compute_loss: Callable[[int], Tensor]) -> Tensor:
        """Step each network on `compute_loss(index)`, update the averages, and return the mean loss."""
        self._step_count += 1
        averaging_weight = min(1.0, 1 / (_AVERAGING_WINDOW * self._step_count)) if self._averaging else 1.0

        def backpropagate(index: int) -> Tensor:
            loss = compute_loss(index)
            self._scalers[index].scale(loss).backward()
            if self.processes.count == 1:  # saves a thread barrier
                update_weights(index)
            return loss.detach()

        def update_weights(index: int) -> None:
            self._scalers[index].step(self._optimisers[index])
            self._scalers[index].update()
            self._optimisers[index].zero_grad()
            torch._foreach_lerp_(self._averaged_weights[index], self._weights[index], averaging_weight)

        losses = self.map_networks(backpropagate)
        if self.processes.count > 1:
            self.synchronise_processes()
            self.map_networks(update_weights)
        return torch.stack(losses).mean()

    def synchronise_processes(self) -> None:
        """Average the gradients over the processes; batch norm's statistics too, so that one checkpoint serves all."""
        gradients = [parameter.grad for parameter in self.networks.parameters() if parameter.grad is not None]
        statistics = [buffer for buffer in self.networks.buffers() if buffer.is_floating_point()]
        self.processes.all_reduce_mean(gradients + statistics)

    def set_learning_rate(self, learning_rate: float) -> None:
        """Set the learning rate of all optimisers."""
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate

    def reset_networks(self) -> None:
        """Restore the initial weights and optimiser states."""
        self.restore_state(self._initial_state)

    def get_state(self) -> State:
        """Return the weights, their averages and the optimisers' moments, as a checkpoint stores them."""
        state = {"steps": torch.tensor(self._step_count)}
        state |= self.networks.state_dict(prefix="networks.") | self.averages.state_dict(prefix="averages.")
        for index, optimiser in enumerate(self._optimisers):
            for parameter, moments in optimiser.state_dict()["state"].items():
                state |= {f"optimiser{index}.{parameter}.{name}": value for name, value in moments.items()}
        return state

    def restore_state(self, state: State) -> None:
        """Load what `get_state` returned."""
        self._step_count = int(state["steps"])
        self.networks.load_state_dict(select_prefix(state, "networks"))
        self.averages.load_state_dict(select_prefix(state, "averages"))
        for index, optimiser in enumerate(self._optimisers):
            saved, moments = select_prefix(state, f"optimiser{index}"), {}
            for number, parameter in enumerate(self.networks[index].parameters()):
                # The fused step reads memory in order, so moments need their parameter's layout.
                if entries := select_prefix(saved, str(number)):
                    moments[number] = {
                        name: value if name == "step" else torch.empty_like(parameter).copy_(value)
                        for name, value in entries.items()
                    }
            optimiser.load_state_dict({"state": moments, "param_groups": optimiser.state_dict()["param_groups"]})


def select_prefix(state: State, prefix: str) -> State:
    """Return the entries whose keys start with `prefix` and a dot, without that start."""
    return {key.removeprefix(f"{prefix}."): value for key, value in state.items() if key.startswith(f"{prefix}.")}


def _create_optimiser(network: nn.Module, settings: Optimiser) -> torch.optim.Optimizer:
    learning_rate, weight_decay = settings.learning_rate, settings.weight_decay
    if settings.kind == "sgd":
        return torch.optim.SGD(network.parameters(), learning_rate, _SGD_MOMENTUM, weight_decay=weight_decay)
    return torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=weight_decay, fused=True)


def _list_float_tensors(network: nn.Module) -> list[Tensor]:
    return [tensor.data for tensor in (*network.parameters(), *network.buffers()) if tensor.is_floating_point()]


def _interleave[Item](parts: list[list[Item]]) -> list[Item]:
    return [parts[index % len(parts)][index // len(parts)] for index in range(sum(map(len, parts)))]
