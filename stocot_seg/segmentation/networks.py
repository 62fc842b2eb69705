"""MONAI U-Nets. All use batch normalisation, which is fast in bfloat16 and independent of the image size."""

from collections.abc import Callable
from functools import partial

from torch import Tensor, nn

from stocot_seg.core.settings import Plan
from stocot_seg.datasets.labels import LabelSet
from stocot_seg.training.run import Run

_RELU = ("relu", {"inplace": True})


class SubpixelUNet(nn.Module):
    """A U-Net at half resolution, each of whose cells predicts the 4 or 8 voxels that it covers.

    A U-Net's narrow full-resolution layers take most of the time on a CPU, and add little accuracy.

    Args:
        dimensions: The number of spatial dimensions, 2 or 3.
        channel_count: The number of input channels.
        class_count: The number of classes, including background.
        widths: The number of feature maps at each level.
    """

    def __init__(self, dimensions: int, channel_count: int, class_count: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        convolution = nn.Conv2d if dimensions == 2 else nn.Conv3d
        self.stem = convolution(channel_count, widths[0], kernel_size=4, stride=2, padding=1)
        self.unet = _create_dynunet(dimensions, widths[0], class_count * 2**dimensions, widths)

    def forward(self, images: Tensor) -> Tensor:
        """Map (batch, channel, ...) images to (batch, class, ...) logits of the same size, by pixel shuffle."""
        cells = self.unet(self.stem(images))
        batch_size, dimensions = cells.shape[0], cells.ndim - 2  # len() would fix the batch size in an ONNX export
        interleaved_axes = [axis for index in range(dimensions) for axis in (2 + dimensions + index, 2 + index)]
        voxels: Tensor = cells.unflatten(1, (-1, *[2] * dimensions)).permute(0, 1, *interleaved_axes)
        return voxels.reshape(batch_size, -1, *(2 * size for size in cells.shape[2:]))


def create_network_factory(run: Run[LabelSet], *, pretrained: bool = False) -> Callable[[], nn.Module]:
    """Return a function that creates one of the run's U-Nets. None has `pretrained` weights, so that is ignored."""
    return partial(create_unet, run.settings.plan, len(run.description.channels), len(run.description.labels))


def create_unet(plan: Plan, channel_count: int, class_count: int) -> nn.Module:
    """Create a randomly initialised U-Net.

    Args:
        plan: Provides `network`, `dimensions` and `widths`.
        channel_count: The number of input channels.
        class_count: The number of classes, including background.

    Returns:
        A network from (batch, channel, ...) images, with sizes that are multiples of `plan.stride`, to
        (batch, class, ...) logits.
    """
    if plan.network == "basic":
        from monai.networks.nets import BasicUNet  # takes seconds to import

        widths = (*plan.widths, plan.widths[0])
        return BasicUNet(plan.dimensions, channel_count, class_count, widths, act=_RELU, norm="batch")
    create_network = SubpixelUNet if plan.network == "subpixel" else _create_dynunet
    return create_network(plan.dimensions, channel_count, class_count, plan.widths)


def _create_dynunet(dimensions: int, channel_count: int, class_count: int, widths: tuple[int, ...]) -> nn.Module:
    from monai.networks.nets import DynUNet  # takes seconds to import

    kernels, strides = [3] * len(widths), [1] + [2] * (len(widths) - 1)
    create_network = partial(DynUNet, filters=widths, norm_name="batch", act_name=_RELU)
    return create_network(dimensions, channel_count, class_count, kernels, strides, upsample_kernel_size=strides[1:])
