"""Splits cases into validation sets and folds, keeping the cases of each patient together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stocot_seg.core.errors import InputError
from stocot_seg.datasets.case import Case


def assign_validation_split(cases: Sequence[Case], fraction: float, seed: int) -> list[Case]:
    """Move randomly chosen patients to the validation split.

    Args:
        cases: The cases to split.
        fraction: The approximate fraction of patients to move. At least one patient moves, and at least one stays.
        seed: The random seed.

    Returns:
        The cases in their original order; unchanged if `fraction` is 0 or there already is a validation split.

    Raises:
        InputError: If there are fewer than two patients.
    """
    if not fraction or any(case.split == "validation" for case in cases):
        return list(cases)
    groups = _shuffle_groups(cases, seed, min_count=2)
    held_out = set(groups[: min(max(1, round(fraction * len(groups))), len(groups) - 1)])
    return [replace(case, split="validation") if case.group in held_out else case for case in cases]


def assign_folds(cases: Sequence[Case], fold_count: int, seed: int) -> dict[str, int]:
    """Assign patients to folds of similar size: in descending order of case count, each to the smallest fold.

    Args:
        cases: The cases to split.
        fold_count: The number of folds.
        seed: The random seed that orders patients with equal case counts.

    Returns:
        The zero-based fold index of each case id.

    Raises:
        InputError: If there are fewer patients than folds.

    Example:
        >>> assign_folds([Case(str(index), {}, patient=patient) for index, patient in enumerate("abb")], 2, seed=0)
        {'0': 1, '1': 0, '2': 0}
    """
    group_sizes, fold_sizes, fold_by_group = Counter(case.group for case in cases), np.zeros(fold_count), {}
    for group in sorted(_shuffle_groups(cases, seed, min_count=fold_count), key=lambda group: -group_sizes[group]):
        fold_by_group[group] = int(fold_sizes.argmin())
        fold_sizes[fold_by_group[group]] += group_sizes[group]
    return {case.id: fold_by_group[case.group] for case in cases}


def _shuffle_groups(cases: Sequence[Case], seed: int, *, min_count: int) -> list[str]:
    if len(groups := sorted({case.group for case in cases})) < min_count:
        raise InputError(f"Splitting by patient needs {min_count} patients, but found {len(groups)}. Use fewer splits.")
    return [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
