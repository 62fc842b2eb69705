"""The label noise of de Vos, Jansen and Išgum's cardiac segmentation experiment."""

import numpy as np

from stocot_seg.core.arrays import IGNORE_INDEX, LabelMap
from stocot_seg.core.errors import InputError
from stocot_seg.datasets.labels import LabelSet
from stocot_seg.datasets.layouts.sunnybrook import BLOOD_POOL, MYOCARDIUM, PAPILLARY


class PapillaryNoise:
    """Merges papillary muscle into the myocardium in clean masks, and into the blood pool in faulty ones.

    Args:
        labels: The labels of the input masks. The three structures are looked up by name, or else by value (1, 2, 3).

    Attributes:
        labels: The labels of the output masks, without papillary muscle.
        pool_index: The class index of the blood pool in the input masks.
        wall_index: That of the myocardium.
        muscle_index: That of the papillary muscle.

    Raises:
        InputError: If one of the three structures is not in `labels`.
    """

    def __init__(self, labels: LabelSet) -> None:
        names = (BLOOD_POOL, MYOCARDIUM, PAPILLARY)
        indices = [labels.find_index(name) or labels.find_index(str(value)) for value, name in enumerate(names, 1)]
        if None in indices:
            raise InputError(
                f"Papillary noise needs the labels 1 {BLOOD_POOL}, 2 {MYOCARDIUM} and 3 {PAPILLARY}, but the masks "
                f"contain: {', '.join(labels.names[1:])}. Choose another kind of noise."
            )
        self.pool_index, self.wall_index, self.muscle_index = (index or 0 for index in indices)
        remaining_labels = labels.labels[: self.muscle_index] + labels.labels[self.muscle_index + 1 :]
        self.labels = labels.model_copy(update={"labels": remaining_labels})

    def merge_labels(self, classes: LabelMap, drawn_as: np.ndarray, *, into_pool: bool) -> tuple[LabelMap, np.ndarray]:
        """Merge the papillary muscle of one mask into another structure.

        Args:
            classes: A label map with the class indices of the input labels.
            drawn_as: For each input class, the class that represents it in this mask; see `LabelSet.get_drawn_as`.
            into_pool: Whether to merge into the blood pool, which is the fault, instead of the myocardium. A mask in
                which the myocardium was not annotated cannot contain any, so it always merges into the blood pool.

        Returns:
            The label map and its `drawn_as`, both with class indices into `self.labels`.
        """
        lookup = np.arange(IGNORE_INDEX + 1, dtype=np.uint8)
        lookup[self.muscle_index : IGNORE_INDEX] -= 1
        has_wall = drawn_as[self.wall_index] == self.wall_index
        lookup[self.muscle_index] = lookup[self.pool_index if into_pool or not has_wall else self.wall_index]
        return lookup[classes], lookup[np.delete(drawn_as, self.muscle_index)].astype(np.int64)
