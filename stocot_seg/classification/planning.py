"""Derives the settings that the user did not give from the data and the device."""

import math
from typing import Any, get_args

import numpy as np
import torch

from stocot_seg.classification.inputs import Indices, create_inputs, prepare_sample
from stocot_seg.classification.statistics import ClassStatistics, load_sample
from stocot_seg.classification.symmetry import find_symmetries
from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import Augmentation, Budget, ClassifierName, Normalisation, Plan, Selection, Settings

type _Fields = dict[str, Any]
"""Some fields of a section of the settings, by name."""

_MAX_INSPECTED_CASES = 1000
_MAX_IMAGE_SIZE = {2: (64, 224), 3: (48, 96)}
"""By rank, the longest side in pixels: on a CPU, and on a GPU or with pretrained weights."""
_MIN_ECG_LEADS, _ECG_RATE_HZ, _ECG_WINDOW_SAMPLES = 8, 100, 256
_MAX_WINDOW_SAMPLES = 4096
_DEFAULT_EPOCHS = 40
"""Doubled for signals and for images without a preferred orientation, as each has more distinct augmentations."""
_NETWORK_RANKS = {"cnn4": 2, "cnn6": 2, "cnn9": 2, "resnet1d": 1}
"""The networks that support only one number of dimensions."""
_MIN_INPUT_SIZE = {"small": 2, "cnn4": 6, "cnn6": 2, "cnn9": 28, "resnet1d": 2}
"""The shortest side that each built-in network accepts. MONAI's and timm's need 32."""


def plan_run(settings: Settings, statistics: ClassStatistics, *, accelerated: bool) -> Settings:
    """Complete the plan, the augmentation and the budget. Explicit settings take precedence.

    Args:
        settings: As the user gave them.
        statistics: Of the data set. A fixed random subset of its training cases is read.
        accelerated: Whether training runs on a GPU, which affords larger inputs, networks and budgets.

    Raises:
        InputError: If a case is invalid, or the plan does not fit the data.
    """
    statistics.require_valid()  # planning reads cases, which may be the invalid ones
    training = [index for index, case in enumerate(statistics.dataset.cases) if case.split == "train"]
    subset = np.random.default_rng(0).permutation(training or len(statistics.cases))[:_MAX_INSPECTED_CASES]
    rank, explicit = len(statistics.cases[0].shape) - 1, settings.plan.get_explicit_values()
    fields = (_plan_signals if rank == 1 else _plan_images)(explicit, statistics, subset, accelerated) | explicit
    batch_size = 8 if rank == 3 and math.prod(fields["patch"]) > 32**3 else 32 if len(training) < 2000 else 64
    widths = (64, 64, 128, 128) if rank == 1 else (32, 48, 96)
    defaults = {"dimensions": rank, "unit": "pixel", "batch": batch_size, "foreground_share": 0}
    if fields["network"] == "small":
        defaults["widths"] = tuple(width * (2 if accelerated else 1) for width in widths)
    plan = Plan.model_validate(defaults | fields)
    _validate_plan(plan, rank, len(statistics.channels))
    symmetries = _detect_symmetries(plan, statistics, subset) if rank == 2 else {}
    augmentation = _plan_augmentation(settings.augmentation, symmetries)
    epochs = _DEFAULT_EPOCHS * (2 if rank == 1 or augmentation.quarter_turns else 1)
    sample_count = np.clip(epochs * len(training), 20_000, 5_000_000 if accelerated else 320_000)
    budget = settings.budget or Budget(steps=int(round(sample_count / plan.batch, -1)))
    settings = adapt_settings(settings, statistics.labels.cell_count)
    return settings.model_copy(update={"plan": plan, "augmentation": augmentation, "budget": budget})


def adapt_settings(settings: Settings, cell_count: int) -> Settings:
    """Adapt the defaults for masks to class labels with `cell_count` labels per case.

    The Dice loss is turned off. Unless set explicitly, selection ramps up more slowly, and each cell draws its own
    threshold.
    """
    # The published rule rejects a class permanently if the threshold rises before that class has been learnt.
    ramp = 0.6 if settings.method == "stocot-paper" else 0.25
    selection = {"tile": max(cell_count, 16), "ramp": ramp} | settings.selection.model_dump(exclude_unset=True)
    optimiser = settings.optimiser.model_copy(update={"dice_weight": 0})
    return settings.model_copy(update={"optimiser": optimiser, "selection": Selection.model_validate(selection)})


def _plan_images(explicit: _Fields, statistics: ClassStatistics, subset: Indices, accelerated: bool) -> _Fields:
    """Choose the input size, the network and the normalisation for 2D or 3D images."""
    cases, weights = statistics.cases, explicit.get("weights")
    shape = np.median([case.shape[1:] for case in cases], axis=0)
    shape *= min(1, _MAX_IMAGE_SIZE[len(shape)][accelerated or weights is not None] / shape.max())
    network = "resnet18" if accelerated and shape.min() >= 64 else "small"
    if weights is not None:
        network = next((name for name in get_args(ClassifierName) if name in weights), "resnet18")
    shape *= max(1, _MIN_INPUT_SIZE.get(explicit.get("network", network), 32) / shape.min())
    rules: list[Normalisation] = ["z-score"] * len(statistics.channels)
    if all(case.is_8_bit for case in cases):
        rules = ["8-bit"] * len(rules)
    elif 2 * sum(case.is_ct for case in cases) > len(cases):
        rules = [(-1000, 1000)] * len(rules)
    elif not any(load_sample(statistics, index).spacing for index in subset[:8]):
        # Arrays without geometry already share an intensity scale, and their brightness may be informative.
        rules = _fit_intensity_windows(statistics, subset, std_count=4)
    return {"patch": tuple(shape.round().astype(int).tolist()), "network": network, "normalisation": rules}


def _plan_signals(explicit: _Fields, statistics: ClassStatistics, subset: Indices, accelerated: bool) -> _Fields:
    """Choose the window length, the sampling rate, the network and the normalisation for signals."""
    rates = [case.rate_hz for case in statistics.cases if case.rate_hz]
    is_ecg = bool(rates) and len(statistics.channels) >= _MIN_ECG_LEADS and load_sample(statistics, 0).in_millivolts
    rate = explicit.get("rate_hz") or (_ECG_RATE_HZ if is_ecg else float(np.median(rates)) if rates else None)
    lengths = [case.shape[1] * (rate / case.rate_hz if rate and case.rate_hz else 1) for case in statistics.cases]
    # A resting ECG shows its findings in every beat. In other signals, any segment may determine the label.
    max_window = _ECG_WINDOW_SAMPLES * (rate or 1) / _ECG_RATE_HZ if is_ecg else _MAX_WINDOW_SAMPLES
    window = max(2, round(min(np.median(lengths) * (1 if is_ecg else 0.9), max_window)))
    network = "resnet1d" if accelerated else "small"
    rules = _fit_intensity_windows(statistics, subset, std_count=12)
    return {"patch": (window,), "rate_hz": rate, "network": network, "normalisation": rules}


def _fit_intensity_windows(statistics: ClassStatistics, subset: Indices, std_count: float) -> list[Normalisation]:
    """Return a (low, high) window per channel, shared by all cases because amplitude can be diagnostic.

    It extends `std_count` standard deviations from the mean, or further to cover 99.99% of the values.
    """
    arrays = (load_sample(statistics, index).array.reshape(len(statistics.channels), -1) for index in subset[:200])
    values = np.concatenate([array[:, :: 1 + array.shape[1] // 10_000] for array in arrays], axis=1, dtype=np.float64)
    means = values.mean(axis=1)
    radii = np.maximum(std_count * values.std(axis=1), np.percentile(np.abs(values - means[:, None]), 99.99, axis=1))
    radii[radii == 0] = 1
    return list(zip((means - radii).tolist(), (means + radii).tolist(), strict=True))


def _plan_augmentation(requested: Augmentation, symmetries: _Fields) -> Augmentation:
    fields = symmetries | requested.model_dump(exclude_unset=True)
    # Quarter turns give enough variation, and unlike other rotations they preserve a texture exactly.
    rotation_degrees, zoom = (0, 0) if symmetries.get("quarter_turns") and fields["quarter_turns"] else (12, 0.12)
    return Augmentation.model_validate({"rotation_degrees": rotation_degrees, "zoom": zoom} | fields)


def _detect_symmetries(plan: Plan, statistics: ClassStatistics, subset: Indices) -> _Fields:
    arrays = [prepare_sample(load_sample(statistics, index), plan) for index in subset]
    images, _ = create_inputs(arrays, plan, Augmentation(), torch.device("cpu")).get_views(np.arange(len(arrays)))
    labels = statistics.labels.encode([statistics.dataset.cases[index] for index in subset])
    groups = labels == (1 if statistics.labels.multi_label else np.arange(statistics.labels.class_count))
    return find_symmetries(images, torch.from_numpy(groups))


def _validate_plan(plan: Plan, rank: int, channel_count: int) -> None:
    problems, min_size = plan.find_normalisation_problems(channel_count), _MIN_INPUT_SIZE.get(plan.network, 32)
    networks = [name for name in get_args(ClassifierName) if _NETWORK_RANKS.get(name, rank) == rank]
    if plan.network not in networks:
        problems.append(f"'plan.network' is '{plan.network}'. For {rank}D data, choose from: {', '.join(networks)}.")
    if plan.dimensions != rank or len(plan.patch) != rank or min(plan.patch) < min_size:
        problems.append(f"'plan.dimensions' must be {rank}, and 'plan.patch' as many sizes of at least {min_size}.")
    if plan.weights and (rank != 2 or plan.network in _MIN_INPUT_SIZE):
        problems.append(f"'plan.weights' need a 2D ResNet or DenseNet, not a {rank}D '{plan.network}'. Remove them.")
    if plan.batch < 2:
        problems.append(f"'plan.batch' is {plan.batch}, but batch norm needs at least 2.")
    if problems:
        raise InputError(*problems)
