import signal

import numpy as np
import pytest
from builders import TINY_CONFIG, read_csv_rows, write_bar_dataset
from cli_builders import run_cli
from PIL import Image

import stocot_seg
from stocot_seg import InputError

SMALL_CONFIG = {"plan": {"widths": [8, 16]}, "optimiser": {"learning_rate": 0.02}}


def find_non_blank_figures(directory):
    return {path.stem for path in directory.glob("*.png") if np.std(Image.open(path).convert("L")) > 5}


def test_compare_resumes_after_interruption(tmp_path):
    manifest, output_directory, steps = write_bar_dataset(tmp_path / "data"), tmp_path / "out", []
    options = {"noise": ["uniform:0.3"], "seeds": [0, 1], "steps": 100, "config": SMALL_CONFIG}

    def interrupt_second_trial(step):
        steps.append(step)
        if len(steps) == 150:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        stocot_seg.compare(manifest, output_directory, **options, callbacks=[interrupt_second_trial])
    comparison = stocot_seg.compare(manifest, output_directory, **options, callbacks=[interrupt_second_trial])
    assert len(steps) == 400
    plain_row, stocot_row = comparison.table
    assert plain_row["method"] == "plain"
    assert (stocot_row["seeds"], stocot_row["true_noise_rate"]) == (2, pytest.approx(0.3))
    accuracies = [float(row["accuracy"]) for row in read_csv_rows(output_directory / "results.csv")[1::2]]
    assert stocot_row["accuracy"] == pytest.approx(np.mean(accuracies))
    assert stocot_row["corrected_label_accuracy"] > 0.9
    test_rows = read_csv_rows(output_directory / "tests.csv")
    assert [(row["against"], row["patients"]) for row in test_rows] == [("plain", "60")]
    assert find_non_blank_figures(output_directory) == {"features", "label-accuracy", "rejection"}
    with pytest.raises(InputError, match=r"was run with .*100.*, not .*5.*Use another --out"):
        stocot_seg.compare(manifest, output_directory, **options | {"steps": 5})


def test_compare_keeps_label_accuracy_curve_across_interruption(tmp_path):
    manifest = write_bar_dataset(tmp_path / "data", 60)
    options = {"methods": ["co-correcting"], "noise": ["uniform:0.3"], "seeds": [0], "steps": 10}

    def interrupt_halfway(step):
        if step.training.step == 5:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        stocot_seg.compare(manifest, tmp_path / "out", **options, config=SMALL_CONFIG, callbacks=[interrupt_halfway])
    comparison = stocot_seg.compare(manifest, tmp_path / "out", **options, config=SMALL_CONFIG)
    curve = comparison.trials[0].result.label_accuracy
    assert [progress for progress, _ in curve] == pytest.approx(np.arange(1, 11) / 10)
    assert curve[0][1] == pytest.approx(0.7)


def test_compare_draws_heat_map_and_predictions_for_mask_sweep(phantoms, tmp_path):
    (tmp_path / "tiny.yaml").write_text(str(TINY_CONFIG))
    sweep = ["--sweep", "selection.alpha=2,8", "--sweep", "selection.beta=1"]
    options = ["--methods", "stocot-paper", "--noise", "shift:0.5", "--seeds", 0, "--steps", 2, *sweep]
    output = run_cli("compare", phantoms, "--out", tmp_path / "out", "--config", tmp_path / "tiny.yaml", *options)
    assert "| shift:0.5 | stocot-paper | 8 | 1 | 1 |" in output
    assert find_non_blank_figures(tmp_path / "out") == {"sweep", "predictions", "rejection"}
    assert {row["label"] for row in read_csv_rows(tmp_path / "out" / "tests.csv")} == {"", "blood pool", "myocardium"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["plain", "stocto"]}, "Did you mean 'stocot'"),
        ({"noise": ["none", "uniform:0.2"]}, "has masks"),
        ({"noise": ["mix"]}, "mix:0.4"),
        ({"sweep": {"selection.alhpa": [1]}}, "selection.alpha"),
        ({"seeds": [0, 0]}, "each once"),
    ],
)
def test_compare_rejects_invalid_arguments_before_first_trial(phantoms, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        stocot_seg.compare(phantoms, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
