"""The Sunnybrook Cardiac Data, as downloaded."""

import shutil

import pytest
from builders import (
    read_csv_rows,
    read_voxels,
)

import stocot_seg
from stocot_seg.core.settings import load_settings
from stocot_seg.datasets.layouts import open_dataset


@pytest.fixture
def sunnybrook(real_data):
    return real_data / "sunnybrook"


def summarise_cases(directory):
    return [
        (case.id, case.split, case.columns["phase"], case.images[""].read_bytes())
        for case in open_dataset(directory).cases
    ]


@pytest.mark.parametrize("layout", ["DICOMPart", "atlas"])
def test_sunnybrook_layouts_give_identical_cases(sunnybrook, tmp_path, layout):
    (contours,) = sunnybrook.glob("*ContoursPart3/TrainingDataContours")
    shutil.copytree(
        contours, tmp_path / ("SCD_ManualContours" if layout == "atlas" else "Contours/TrainingDataContours")
    )
    shutil.copy(sunnybrook / "scd_patientdata.csv", tmp_path)
    for row in read_csv_rows(sunnybrook / "case_table.csv")[:3]:
        files = sorted((sunnybrook / "challenge_training" / row["OriginalID"]).iterdir())
        atlas = tmp_path / "SCD_IMAGES_01" / row["PatientID"]
        # Series that must not match: a long axis, an incomplete one, and a complete one of other slices.
        other_series = {atlas / "CINELAX_1": files, atlas / "CINESAX_2": files[:3], atlas / "CINESAX_3": files[::-1]}
        series_directory = (
            atlas / "CINESAX_300"
            if layout == "atlas"
            else tmp_path / "TrainingDataDICOM" / row["ContourFolder"] / "DICOM"
        )
        for directory, sources in ({series_directory: files} | (other_series if layout == "atlas" else {})).items():
            directory.mkdir(parents=True)
            for name, source in zip(files, sources, strict=False):
                shutil.copy(source, directory / f"IM-0001-{name.name[-8:]}")
    assert summarise_cases(tmp_path) == summarise_cases(sunnybrook)


def test_sunnybrook_patients_have_official_split(sunnybrook, tmp_path):
    rows, contour = read_csv_rows(sunnybrook / "case_table.csv"), next(sunnybrook.rglob("*0059-icontour*"))
    for row in rows:
        for name, file in ((row["ContourFolder"], contour.name), (row["OriginalID"], "IM-0001-0059.dcm")):
            (tmp_path / name).mkdir(exist_ok=True)
            shutil.copy(contour, tmp_path / name / file)
    split_names = {"training": "train", "validation": "validation", "online": "test"}
    assert {case.patient: case.split for case in open_dataset(tmp_path).cases} == {
        row["ContourFolder"]: split_names[row["Split"]] for row in rows
    }


def test_sunnybrook_marks_uncontoured_structures_as_unknown(sunnybrook, tmp_path):
    rows = {
        row["id"][-4:]: row
        for row in read_csv_rows(stocot_seg.convert(sunnybrook, tmp_path / "out"))
        if "I-01" in row["id"]
    }
    assert (rows["0048"]["annotated"], rows["0048"]["phase"]) == ("blood pool", "ES")
    assert (rows["0059"]["annotated"], rows["0059"]["drawn_as"]) == (
        "blood pool;myocardium",
        "papillary muscle=blood pool",
    )
    assert (rows["0099"]["annotated"], rows["0099"]["phase"]) == ("", "ED")
    image, mask = (read_voxels(tmp_path / "out" / rows["0099"][column]) for column in ("image", "label"))
    pool, wall, muscle = (image[mask == value].mean() for value in (1, 2, 3))
    assert pool > 2 * wall
    assert pool > 1.3 * muscle


def test_sunnybrook_evaluation_includes_ejection_fractions(sunnybrook, tmp_path):
    stocot_seg.convert(sunnybrook, tmp_path / "data")
    shutil.copy(tmp_path / "data" / "dataset.json", tmp_path / "data" / "labels")
    assert stocot_seg.evaluate(tmp_path / "data" / "labels", sunnybrook, tmp_path / "scores").dice == 1
    rows = read_csv_rows(tmp_path / "scores" / "volumes.csv")
    assert [row["patient"] for row in rows] == ["SC-HF-I-01", "SC-HF-I-02", "SC-HF-I-04"]
    assert all(10 < float(row["reference_ef_percent"]) < 40 for row in rows)  # all three have heart failure


def test_sunnybrook_paper_config_trains_and_audits(sunnybrook, tmp_path, request):
    config = load_settings(request.config.rootpath / "configs" / "paper-sunnybrook.yaml").model_dump(exclude_unset=True)
    config["plan"] |= {"widths": [4] * 5, "batch": 2}
    run = stocot_seg.train(sunnybrook, tmp_path / "run", steps=2, config=config)
    assert run.description.labels.names == ["background", "blood pool", "myocardium"]
    answers = read_csv_rows(tmp_path / "run" / "noisy" / "answers.csv")
    assert sum(row["fault"] == "papillary" for row in answers) == round(0.4 * len(read_csv_rows(run.manifest)))
    assert len(stocot_seg.audit(run.folder, tmp_path / "audit").cases) == len(read_csv_rows(run.manifest))
