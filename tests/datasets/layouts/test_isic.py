"""The ISIC tables."""

import pytest
from builders import make_bar_images, write_raster_file
from dataset_builders import list_case_rows


@pytest.mark.parametrize(
    ("name", "text", "expected_classes"),
    [
        ("metadata.csv", "isic_id,diagnosis_1\nISIC_1,Benign\nISIC_2,", ["Benign", ""]),
        ("metadata.csv", "isic_id;benign_malignant\nISIC_1;benign\nISIC_2;malignant", ["benign", "malignant"]),
        ("ISBI2016_ISIC_Part3_Training_GroundTruth.csv", "ISIC_1,benign\nISIC_2,malignant", ["benign", "malignant"]),
        (
            "ISIC-2017_Training_Part3_GroundTruth.csv",
            "image_id,melanoma,seborrheic_keratosis\nISIC_1,0.0,0.0\nISIC_2,1.0,0.0",
            ["nevus", "melanoma"],
        ),
        ("ISIC_2019_Training_GroundTruth.csv", "image,MEL,NV\nISIC_1,0.0,1.0\nISIC_2,1.0,0.0", ["NV", "MEL"]),
        ("train.csv", "image_name,patient_id,target\nISIC_1,IP_1,0\nISIC_2,IP_1,1", ["benign", "malignant"]),
    ],
)
def test_isic_layout_reads_each_table_format(tmp_path, name, text, expected_classes):
    for number in (1, 2):
        write_raster_file(tmp_path / "images" / f"ISIC_{number}.jpg", make_bar_images([0])[0])
    (tmp_path / name).write_text(text)
    assert list_case_rows(tmp_path) == [
        (f"ISIC_{number}", "train", label) for number, label in enumerate(expected_classes, 1)
    ]
