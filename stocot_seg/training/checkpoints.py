"""Weights and checkpoints. None is a pickle, and each is written atomically."""

import json
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import nn

from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.io.output import write_atomically
from stocot_seg.methods.protocols import State
from stocot_seg.training.devices import Compute
from stocot_seg.training.ensemble import Ensemble
from stocot_seg.training.learners import select_prefix
from stocot_seg.training.loop import NetworkFactory, Training
from stocot_seg.training.run import OPINION_FILE, Run


class Fold:
    """The tensor files of one fold of a run.

    Attributes:
        directory: Where they are.
        weights: The averaged networks, once training has finished.
        checkpoint: The state of an unfinished training.
        opinion: The method's final beliefs about class labels, and its transition matrix.
    """

    def __init__(self, run: Run, index: int = 0) -> None:
        self.directory = run.get_fold_directory(index)
        self.weights = self.directory / "weights.safetensors"
        self.checkpoint = self.directory / "checkpoint.safetensors"
        self.opinion = self.directory / OPINION_FILE

    def save_checkpoint(self, training: Training) -> None:
        """Save all that `restore_checkpoint` needs to continue `training`."""
        clock = json.dumps({"step": training.step, "seconds": training.seconds, "log": training.log})
        _save_tensors(self.checkpoint, collect_state(training), clock=clock)

    def restore_checkpoint(self, training: Training) -> None:
        """Load the checkpoint into a newly started `training`."""
        with wrap_read_errors(self.checkpoint, "a checkpoint"), safe_open(self.checkpoint, "pt") as file:
            clock, state = json.loads(file.metadata()["clock"]), load_file(self.checkpoint)
            training.step, training.seconds, training.log = clock["step"], clock["seconds"], clock["log"]
            training.learners.restore_state(select_prefix(state, "learners"))
            training.data.restore_state(select_prefix(state, "task"))
            training.method.restore_state(select_prefix(state, "method"))

    def save_model(self, training: Training) -> None:
        """Save the results of a finished `training`, and remove its checkpoint."""
        if opinion := training.method.get_opinion():
            _save_tensors(self.opinion, opinion)
        _save_tensors(self.weights, training.learners.averages.state_dict())
        self.checkpoint.unlink(missing_ok=True)

    def load_networks(self, create_network: NetworkFactory) -> nn.ModuleList:
        """Load the trained networks, on the CPU.

        Raises:
            InputError: If training has not finished, or the weights cannot be read.
        """
        if not self.weights.exists():
            raise InputError(f"{self.directory}: training has not finished. Repeat its command with --resume.")
        with wrap_read_errors(self.weights, "this run's weights"):
            state = load_file(self.weights)
            networks = nn.ModuleList(create_network() for _ in {key.partition(".")[0] for key in state})
            networks.load_state_dict(state)
        return networks


def load_ensemble(run: Run, create_network: NetworkFactory, device: str, fold: int | None, precision: str) -> Ensemble:
    """Load one `fold` of a finished run, or all folds, onto `device`. A float32 run stays float32."""
    compute = Compute.select(device, "float32" if run.settings.precision == "float32" else precision)
    folds = range(run.settings.folds) if fold is None else [fold]
    networks = (network for index in folds for network in Fold(run, index).load_networks(create_network))
    return compute.move_network(Ensemble(networks, compute)).eval()


def collect_state(training: Training) -> State:
    """Return the tensors of a checkpoint. They are equal in all processes."""
    parts = {"learners": training.learners.get_state(), "method": training.method.state}
    parts["task"] = training.data.get_state()
    return {f"{prefix}.{key}": value for prefix, state in parts.items() for key, value in state.items()}


def _save_tensors(path: Path, tensors: State, **metadata: str) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError("The weights became NaN, and were not saved. Lower 'optimiser.learning_rate'.")
    # MONAI registers some layers under two names, and safetensors refuses tensors that share memory.
    copies = {key: tensor.detach().cpu().contiguous().clone() for key, tensor in tensors.items()}
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(save(copies, {"format": "1", **metadata}))
