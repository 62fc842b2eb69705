"""timm's ResNets and DenseNets, with ImageNet weights."""

from pathlib import Path

from safetensors.torch import load_file
from torch import nn

from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.core.settings import Plan
from stocot_seg.methods.protocols import State

_WEIGHTS_FILE = "model.safetensors"
_REMEDY = "Give timm's weights for that 'plan.network'."


def read_weights(source: str) -> State:
    """Read a state dict from a safetensors file, a directory with model.safetensors, or the Hugging Face hub.

    Args:
        source: A path; or, if none such exists, a repository name such as 'timm/resnet18.a1_in1k'.

    Raises:
        InputError: If the weights cannot be downloaded or read.
    """
    from huggingface_hub import hf_hub_download

    path = Path(source).expanduser()
    try:
        path = path if path.exists() else Path(hf_hub_download(source, _WEIGHTS_FILE))
    except (OSError, ValueError) as error:
        raise InputError(f"'plan.weights': '{source}' is not a path, and the hub download failed: {error}") from error
    with wrap_read_errors(path, "safetensors"):
        return load_file(path / _WEIGHTS_FILE if path.is_dir() else path)


def create_timm_network(plan: Plan, in_channels: int, output_count: int, weights: State | None = None) -> nn.Module:
    """Create timm's `plan.network`, which maps (batch, channel, down, right) inputs to (batch, output) logits.

    Args:
        plan: Names the architecture.
        in_channels: timm sums the first layer's RGB kernels for one channel, and cycles through them for several.
        output_count: The size of the head, which is always randomly initialised.
        weights: The result of `read_weights`, which is not modified. Without it, nothing is read or downloaded.

    Raises:
        InputError: If `weights` lack a tensor of the encoder, or have one of another shape.
    """
    import timm  # takes seconds to import

    network: nn.Module = timm.create_model(plan.network, in_chans=in_channels, num_classes=output_count)
    network.register_load_state_dict_pre_hook(_rename_monai_keys)
    if weights is not None:
        config = timm.models.resolve_pretrained_cfg(plan.network).to_dict()
        stem, head = f"{config['first_conv']}.weight", config["classifier"]
        # When it replaces the head, timm tolerates missing tensors, and a stem of the wrong rank.
        for key, tensor in network.state_dict().items():
            is_required = tensor.is_floating_point() and not key.startswith(head)
            if is_required and (key not in weights or weights[key].ndim != tensor.ndim):
                raise InputError(f"'plan.weights' do not fit {plan.network}: no {tensor.ndim}D {key}. {_REMEDY}")
        config |= {"state_dict": dict(weights), "input_size": weights[stem].shape[1:]}
        try:
            timm.models.load_pretrained(network, config, num_classes=0, in_chans=in_channels)  # 0 discards their head
        except RuntimeError as error:
            cause = str(error).splitlines()[-1].strip()
            raise InputError(f"'plan.weights' do not fit {plan.network}: {cause} {_REMEDY}") from error
    return network


def _rename_monai_keys(_network: nn.Module, state: State, *_: object) -> None:
    """Convert, in place, the keys of MONAI's DenseNet, which release 0.3.0 stored. Its ResNet's keys are timm's.

    Both libraries register the parameters in the same order, so a checkpoint's optimiser state needs no conversion.
    """
    for key in list(state):
        state[key.replace(".layers.", ".").replace("class_layers.out.", "classifier.")] = state.pop(key)
