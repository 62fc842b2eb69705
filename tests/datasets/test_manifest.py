"""Reading manifests as users and spreadsheets save them."""

import pytest
from builders import read_csv_rows, write_manifest_rows, write_volume_dataset
from hypothesis import given, strategies as st

from stocot_seg import InputError
from stocot_seg.datasets.case import Case
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.io.tables import read_table, write_table

MANIFEST_TEXT = (
    "id,image,label,patient,trusted\n007,images/case0.nii.gz,labels/case0.nii.gz,01,1\n"
    "08,images/case1.nii.gz,labels/case1.nii.gz,02,0\n"
)
MANIFEST_VARIANTS = {
    "semicolons": MANIFEST_TEXT.replace(",", ";"),
    "tabs": MANIFEST_TEXT.replace(",", "\t"),
    "separator hint": "sep=;\n" + MANIFEST_TEXT.replace(",", ";"),
    "byte-order mark": "\ufeff" + MANIFEST_TEXT,
    "windows lines": MANIFEST_TEXT.replace("\n", "\r\n"),
    "capitals": MANIFEST_TEXT.replace("id,image,label,patient", "ID,Image,LABEL,Patient ID"),
    "synonyms": MANIFEST_TEXT.replace("id,image,label", "case,image_path,mask"),
    "spaces": MANIFEST_TEXT.replace(",", " , "),
    "quotes": "\n".join(", ".join(f'"{cell}"' for cell in line.split(",")) for line in MANIFEST_TEXT.split()),
    "empty rows and columns": ",,,,,\n" + MANIFEST_TEXT.replace("\n", ",\n\n,,,,,\n"),
    "title": "Image list, second reading\n\n" + MANIFEST_TEXT,
    "backslashes": MANIFEST_TEXT.replace("/", "\\"),
    "drive": MANIFEST_TEXT.replace("images/", "D:\\study\\Images\\").replace("labels/", "D:\\study\\labels\\"),
    "boolean words": MANIFEST_TEXT.replace(",1\n", ",TRUE\n").replace(",0\n", ",\n"),
}


@pytest.mark.parametrize("text", MANIFEST_VARIANTS.values(), ids=MANIFEST_VARIANTS)
def test_read_manifest_accepts_format_variants(tmp_path, text):
    write_volume_dataset(tmp_path, 2).write_bytes(text.encode())
    dataset = open_dataset(tmp_path / "cases.csv")
    files = [[{"": tmp_path / name / f"case{index}.nii.gz"} for name in ("images", "labels")] for index in range(2)]
    assert dataset.cases == (Case("007", *files[0], "01", trusted=True), Case("08", *files[1], "02"))
    assert not dataset.problems


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MANIFEST_TEXT.encode("utf-16"), "not UTF-8"),
        (b"scan,outline\na,b\n", "no header row with an 'image' column"),
        (b"image,label\n", "no cases"),
        (b"image,label,splt\na.nii,b.nii,test\n", "'splt'. Rename it to 'split'"),
        (b"image,label,Label\na.nii,b.nii,c.nii\n", "'label' appears twice"),
        (b"image,label\na,1.nii,b.nii\n", "line 2: has more cells"),
        (b"image,label,split\na.nii,b.nii,trian\n", "line 2: 'trian'.*Did you mean 'train'"),
    ],
)
def test_read_manifest_rejects_invalid_file_with_cause(tmp_path, content, cause):
    (tmp_path / "cases.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        open_dataset(tmp_path / "cases.csv")


def test_read_manifest_derives_ids_from_file_and_directory_names(tmp_path):
    for images, expected_ids in (
        (["a/x.nii.gz", "b/y.png"], ["x", "y"]),
        (["d/p1/ct.nii", "d\\p2\\ct.nii"], ["p1_ct", "p2_ct"]),
    ):
        assert [
            case.id for case in open_dataset(write_manifest_rows(tmp_path, [{"image": name} for name in images])).cases
        ] == expected_ids


@given(st.text("='+-@1a,\" é", min_size=1).map(str.strip).filter(bool))
def test_id_cell_is_escaped_against_formulas_and_round_trips(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_table(path, [{"id": text}])
    assert read_csv_rows(path)[0]["id"][0] not in "=+-@" or text[1:].isdigit()
    assert read_table(path, lambda keys: keys == ["id"], "").rows[0][1]["id"] == text
