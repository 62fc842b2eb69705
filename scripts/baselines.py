"""The benchmarks' baselines: the same operations with other libraries, from input files to output files."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk  # noqa: N813
import torch
import wfdb
from monai import metrics, transforms
from monai.data import MetaTensor
from monai.inferers import sliding_window_inference
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score

from stocot_seg.api.tasks import resolve_task
from stocot_seg.core.settings import Plan
from stocot_seg.datasets.case import Case
from stocot_seg.training.checkpoints import Fold
from stocot_seg.training.run import Run

RECORD_BATCH_SIZE = 64


def read_with_itk(cases: Sequence[Case], output_directory: Path | None = None) -> None:
    """Read each file, without any checks; with `output_directory`, also write it as NIfTI."""
    for index, path in enumerate(path for case in cases for path in (case.images[""], case.labels[""])):
        image = sitk.ReadImage(path)
        if output_directory:
            output_directory.mkdir(exist_ok=True)
            sitk.WriteImage(image, output_directory / f"{index}.nii.gz")


def read_with_wfdb(cases: Sequence[Case]) -> Iterator[torch.Tensor]:
    for case in cases:
        yield torch.from_numpy(wfdb.read_record(case.images[""], layout="uniform", resolution=32).signals.values.T)


def predict_with_monai(run_directory: Path, cases: Sequence[Case], output_directory: Path) -> None:
    suffix = cases[0].images[""].suffix
    save_image = transforms.SaveImage(
        output_directory, output_ext=suffix, output_dtype=np.uint8, resample=suffix != ".png", print_log=False
    )
    for image, probabilities in _infer_with_monai(run_directory, cases):
        save_image(image[:1].copy_(probabilities.argmax(dim=0, keepdim=True)))


def compute_cleanlab_quality(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Return cleanlab's softmin score of one mask. It accepts only 2D, so a volume's slices are concatenated."""
    from cleanlab.segmentation.rank import get_label_quality_scores

    labels_2d = labels.reshape(1, -1, labels.shape[-1]).astype(int)
    return get_label_quality_scores(labels_2d, probabilities.reshape(1, -1, *labels_2d.shape[1:]), verbose=False)[0][0]


def audit_masks_with_cleanlab(run_directory: Path, cases: Sequence[Case]) -> None:
    """Compute only a ranking: no corrections, files or review page."""
    for case, (_, probabilities) in zip(cases, _infer_with_monai(run_directory, cases), strict=True):
        compute_cleanlab_quality(transforms.LoadImage()(case.labels[""]).numpy(), probabilities.numpy())


@torch.no_grad()
def predict_with_torch(run_directory: Path, cases: Sequence[Case], output_path: Path | None = None) -> np.ndarray:
    """Return the (case, class) probabilities of a run's networks in float32, averaged over each record's windows."""
    networks, plan = _load_networks(run_directory)
    (window_length,) = plan.patch
    batch_probabilities = []
    for batch in itertools.batched(cases, RECORD_BATCH_SIZE, strict=False):
        records = torch.stack(list(read_with_wfdb(batch)))
        last_start = records.shape[2] - window_length
        window_count = 1 + -(-2 * last_start // window_length)
        starts = np.linspace(0, last_start, window_count, dtype=int)
        windows = torch.cat([records[..., start : start + window_length] for start in starts])
        window_probabilities = sum(network(windows).softmax(dim=1) for network in networks) / len(networks)
        batch_probabilities.append(window_probabilities.view(window_count, len(records), -1).mean(dim=0))
    probabilities = torch.cat(batch_probabilities)
    if output_path:
        pd.DataFrame(probabilities).to_csv(output_path)
    return probabilities.numpy()


def audit_classes_with_cleanlab(run_directory: Path, cases: Sequence[Case]) -> None:
    from cleanlab.filter import find_label_issues

    find_label_issues([int(case.classes[""]) for case in cases], predict_with_torch(run_directory, cases), n_jobs=1)


def evaluate_with_monai(prediction: Path, reference: Path, class_count: int) -> None:
    """Compute Dice, the Hausdorff distance, HD95, ASSD and surface Dice, one label at a time."""
    masks = [transforms.LoadImage()(path) for path in (prediction, reference)]
    options = {"include_background": True, "spacing": masks[1].pixdim.tolist()[: masks[1].ndim]}
    for label in range(1, class_count):
        pair = [(mask.as_tensor() == label)[None, None] for mask in masks]
        metrics.compute_dice(*pair)
        metrics.compute_hausdorff_distance(*pair, **options)
        metrics.compute_hausdorff_distance(*pair, percentile=95, **options)
        metrics.compute_average_surface_distance(*pair, symmetric=True, **options)
        metrics.compute_surface_dice(*pair, [2.0], **options)


def evaluate_with_sklearn(predictions: Path, reference: Path) -> None:
    """Score a binary classification, with 1,000 bootstrap samples as in `evaluate`."""
    table = pd.read_csv(predictions).merge(pd.read_csv(reference), on="id")
    expected, predicted, probabilities = (table[column].to_numpy() for column in ("label_y", "label_x", "p_1"))
    for indices in np.random.default_rng(0).integers(len(table), size=(1000, len(table))):
        accuracy_score(expected[indices], predicted[indices])
        balanced_accuracy_score(expected[indices], predicted[indices])
        roc_auc_score(expected[indices], probabilities[indices])


def _load_networks(run_directory: Path) -> tuple[torch.nn.ModuleList, Plan]:
    run = Run.open(run_directory)
    return Fold(run).load_networks(resolve_task(run).create_network_factory(run)).eval(), run.settings.plan


def _infer_with_monai(run_directory: Path, cases: Sequence[Case]) -> Iterator[tuple[MetaTensor, torch.Tensor]]:
    """Yield each image and its probabilities, in float32, by MONAI's sliding window with its default overlap."""
    networks, plan = _load_networks(run_directory)
    resampling = [transforms.Spacing(plan.spacing[::-1])] if plan.unit == "mm" else []
    load_image = transforms.Compose(
        [transforms.LoadImage(ensure_channel_first=True), *resampling, transforms.NormalizeIntensity()]
    )

    @torch.no_grad()
    def predict_windows(windows: torch.Tensor) -> torch.Tensor:
        return sum(network(windows).softmax(dim=1) for network in networks) / len(networks)

    for case in cases:
        image = load_image(case.images[""])
        yield image, sliding_window_inference(image.as_tensor()[None], plan.patch[::-1], 4, predict_windows)[0]
