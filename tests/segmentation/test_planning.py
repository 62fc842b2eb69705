"""Planning a run from the statistics of a data set."""

import numpy as np
import pytest
from builders import (
    make_block_mask,
    make_scan,
    write_nifti_file,
    write_raster_file,
    write_volume_dataset,
)

from stocot_seg import InputError
from stocot_seg.core.settings import format_settings, load_settings
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.segmentation.planning import plan_run
from stocot_seg.segmentation.statistics import collect_statistics


def plan_dataset(source, config=None, accelerated=False):
    statistics = collect_statistics(open_dataset(source)).require_valid()
    return plan_run(load_settings(config), statistics, accelerated=accelerated)


@pytest.mark.parametrize(
    ("spacing", "expected"), [((1, 1, 1.5), (1.5, 1, 1)), ((1, 1, 5), (1, 1)), ((6, 0.8, 0.8), (0.8, 0.8))]
)
def test_plan_run_trains_thick_slices_in_2d_in_their_own_plane(tmp_path, spacing, expected):
    plan = plan_dataset(write_volume_dataset(tmp_path, 1, affine=np.diag([*spacing, 1]))).plan
    assert (plan.dimensions, plan.spacing) == (len(expected), expected)


def test_plan_run_detects_ct_by_values_and_sets_window(tmp_path):
    manifest, hounsfield = write_volume_dataset(tmp_path, 1), make_scan(make_block_mask())
    assert plan_dataset(manifest).plan.normalisation == ("z-score",)
    hounsfield[-2:] = -1000
    write_nifti_file(tmp_path / "images" / "case0.nii.gz", hounsfield)
    assert plan_dataset(manifest).plan.normalisation == ((50, 180),)


def test_plan_run_coarsens_spacing_for_large_structure_in_colour(tmp_path):
    disc = np.hypot(*(np.indices((900, 900)) - 450)) < 300
    write_raster_file(tmp_path / "images" / "a.png", (disc[..., None] * [200, 90, 40]).astype(np.uint8))
    write_raster_file(tmp_path / "labels" / "a.png", disc)
    cpu, gpu = plan_dataset(tmp_path).plan, plan_dataset(tmp_path, accelerated=True).plan
    assert cpu.normalisation == ("colour",) * 3
    assert 1 < gpu.spacing[0] < cpu.spacing[0]
    assert gpu.widths[-1] > cpu.widths[-1]


def test_plan_run_keeps_resolution_for_long_thin_layer(tmp_path):
    layer = np.zeros((300, 900), bool)
    layer[100:108] = True
    write_raster_file(tmp_path / "images" / "a.png", layer.astype(np.uint8) * 200)
    write_raster_file(tmp_path / "labels" / "a.png", layer)
    assert plan_dataset(tmp_path).plan.spacing == (1, 1)


def test_plan_run_accepts_saved_and_edited_plan(tmp_path):
    manifest = write_volume_dataset(tmp_path, 1)
    settings = plan_dataset(manifest)
    (tmp_path / "plan.yaml").write_text(format_settings(settings))
    assert plan_dataset(manifest, tmp_path / "plan.yaml") == settings
    (tmp_path / "plan.yaml").write_text(format_settings(settings).replace("batch: 2", "batch: 5"))
    assert plan_dataset(manifest, tmp_path / "plan.yaml").plan == settings.plan.model_copy(update={"batch": 5})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"plan": {"bach": 4}}, "no setting 'plan.bach'. Did you mean 'plan.batch'"),
        ({"Learning_rate": 1}, "Did you mean 'optimiser.learning_rate'"),
        ({"plan": {"batch": 0}}, "'plan.batch' cannot be 0"),
        ({"plan": {"patch": [30, 32]}}, "multiples of 8"),
        ({"plan": {"dimensions": 3, "patch": [32, 32]}}, "a number per dimension"),
        ({"budget": {"steps": 1, "minutes": 1}}, "only one of"),
    ],
)
def test_plan_run_rejects_invalid_settings(tmp_path, config, message):
    with pytest.raises(InputError, match=message):
        plan_dataset(write_volume_dataset(tmp_path, 1), config)


def test_paper_configs_are_valid(request):
    configs = [load_settings(path) for path in (request.config.rootpath / "configs").glob("paper-*.yaml")]
    assert {config.method for config in configs} == {"stocot-paper"}
