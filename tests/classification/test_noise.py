import numpy as np
import pytest
from builders import read_csv_rows, write_manifest_rows

import stocot_seg
from stocot_seg import InputError


@pytest.mark.parametrize(("kind", "expected_offsets"), [("uniform", {0, 1, 2, 10}), ("bias", {0, 1})])
def test_noise_moves_labels_to_any_other_class_or_to_the_next(tmp_path, kind, expected_offsets):
    manifest = write_manifest_rows(tmp_path, [{"image": f"{index}.png", "label": index % 11} for index in range(550)])
    rows = read_csv_rows(stocot_seg.noise(manifest, tmp_path / "out", kind=kind, rate=0.4))
    answers = read_csv_rows(tmp_path / "out" / "answers.csv")
    offsets = [(int(row["label"]) - index) % 11 for index, row in enumerate(rows)]
    assert expected_offsets <= set(offsets) if kind == "uniform" else expected_offsets == set(offsets)
    assert [offset != 0 for offset in offsets] == [answer["fault"] == kind for answer in answers]
    assert np.count_nonzero(offsets) == 220


@pytest.fixture
def multi_label_manifest(tmp_path):
    rows = [{"image": f"{index}.npy", "label_mi": 0, "label_norm": 1} for index in range(50)]
    return write_manifest_rows(tmp_path, rows)


def test_cell_noise_flips_individual_cells(multi_label_manifest, tmp_path):
    rows = read_csv_rows(stocot_seg.noise(multi_label_manifest, tmp_path / "out", kind="cell", rate=0.2))
    assert sum((row["label_mi"] == "1") + (row["label_norm"] == "0") for row in rows) == 20


def test_noise_rejects_mask_fault_for_class_labels(multi_label_manifest, tmp_path):
    with pytest.raises(InputError, match="has class labels"):
        stocot_seg.noise(multi_label_manifest, tmp_path / "out", kind="shift", rate=0.2)
