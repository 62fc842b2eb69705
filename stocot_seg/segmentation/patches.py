"""Random augmented patches. A single resampling step crops, rotates, zooms and pads."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from stocot_seg.core.arrays import FloatArray
from stocot_seg.core.geometry import make_box
from stocot_seg.core.settings import Augmentation, Plan
from stocot_seg.methods.batch import Batch
from stocot_seg.segmentation.examples import Example
from stocot_seg.transforms.geometry import resample_patches, sample_affine_matrices
from stocot_seg.transforms.intensity import jitter_intensity

_MAX_ANCHOR_OFFSET_PATCHES = 0.25
"""How far a patch's centre may lie from its foreground anchor, as a fraction of the patch size."""
_MAX_OVERHANG_PATCHES = 0.08
"""How far a patch may extend past its image, so that border voxels are sampled often enough."""


class PatchSampler:
    """Samples batches of augmented patches, with replacement.

    Args:
        examples: The training examples, which are sampled uniformly.
        plan: Provides the batch size, the patch size, the spacing and `foreground_share`.
        augmentation: The ranges of the geometric and intensity transforms.
        device: Where patches are resampled.
    """

    def __init__(
        self, examples: Sequence[Example], plan: Plan, augmentation: Augmentation, device: torch.device
    ) -> None:
        self._examples, self._plan, self._augmentation, self._device = examples, plan, augmentation, device
        self._patch_shape = np.array([1, *plan.patch][-3:])
        offsets = [torch.arange(size) - (size - 1) / 2 for size in plan.patch]
        # (axis + 1, voxel): homogeneous coordinates of a patch's voxels, relative to its centre.
        self._coordinates = torch.cartesian_prod(*offsets, torch.ones(1)).T.contiguous().to(device)

    def __call__(self, rng: np.random.Generator) -> Batch:
        """Return a batch whose `placements` map offsets from each patch's centre to voxel indices in its example."""
        indices = rng.integers(len(self._examples), size=self._plan.batch)
        examples = [self._examples[index] for index in indices.tolist()]
        placements = np.tile(np.eye(4), (len(examples), 1, 1))
        placements[:, :3, :3] = sample_affine_matrices(self._augmentation, len(examples), self._plan.spacing, rng)
        placements[:, :3, 3] = [self._sample_centre(example, rng) for example in examples]
        images, masks = self._extract_patches(examples, placements[:, :3, :3], placements[:, :3, 3])
        drawn_as = np.stack([example.drawn_as for example in examples])
        has_merged_classes = (drawn_as != np.arange(drawn_as.shape[1])).any()
        return Batch(
            inputs=jitter_intensity(images, self._augmentation.intensity, rng),
            labels=masks[:, 0],
            proposals=masks[:, 1],
            cases=torch.from_numpy(indices),
            class_count=drawn_as.shape[1],
            placements=torch.from_numpy(placements),
            drawn_as=torch.from_numpy(drawn_as).to(self._device) if has_merged_classes else None,
        )

    def _sample_centre(self, example: Example, rng: np.random.Generator) -> FloatArray:
        shape, patch = np.array(example.labels.shape), self._patch_shape
        if rng.random() < self._plan.foreground_share and (anchor := example.sample_anchor(rng)) is not None:
            centre = anchor + rng.uniform(-_MAX_ANCHOR_OFFSET_PATCHES, _MAX_ANCHOR_OFFSET_PATCHES, 3) * (patch - 1)
        else:
            centre = rng.random(3) * shape - 0.5
        margin, radius = np.minimum(patch, shape) / 2 - _MAX_OVERHANG_PATCHES * patch, (patch - 1) / 2
        # Align the patch with the voxel grid, so that interpolation does not blur an untransformed one.
        return np.asarray((centre.clip(margin - 0.5, shape - margin - 0.5) - radius).round() + radius)

    def _extract_patches(
        self, examples: list[Example], matrices: FloatArray, centres: FloatArray
    ) -> tuple[Tensor, Tensor]:
        """Return the (batch, channel, ...) images, and the (batch, 2, ...) given and corrected masks."""
        dimensions, shapes = self._plan.dimensions, np.array([example.labels.shape for example in examples])
        radii = np.abs(matrices) @ ((self._patch_shape - 1) / 2)
        starts = np.floor(centres - radii + 1e-6).astype(int).clip(0, shapes - 1)
        stops = np.ceil(centres + radii + 1 - 1e-6).astype(int).clip(starts + 1, shapes)
        crop_shape = (stops - starts).max(axis=0)
        images = np.zeros((len(examples), examples[0].image.shape[0], *crop_shape), np.float32)
        masks = np.zeros((len(examples), 2, *crop_shape), np.float32)
        for index, (example, start, stop) in enumerate(zip(examples, starts, stops, strict=True)):
            source, target = make_box(start, stop), make_box((0, 0, 0), stop - start)
            images[index][:, *target] = example.image[:, *source]
            masks[index][:, *target] = example.get_masks(source) + 1  # IGNORE_INDEX wraps to 0, the padding value
        # Map patch coordinates to those of `grid_sample`: from -1 to 1 across the crop, with the last axis first.
        affines = np.dstack([2 * matrices[..., -dimensions:], 2 * (centres - starts) + 1 - crop_shape])
        affines = (affines / crop_shape[:, None])[:, ::-1][:, :dimensions].copy()
        points = torch.tensor(affines, dtype=torch.float32, device=self._device) @ self._coordinates
        crops = [torch.from_numpy(array[:, :, 0] if dimensions == 2 else array) for array in (images, masks)]
        patches = resample_patches(crops[0].to(self._device), crops[1].to(self._device), points)
        inputs, labels = (item.unflatten(2, self._plan.patch) for item in patches)
        return inputs, labels.short().byte() - 1  # faster than a direct cast
