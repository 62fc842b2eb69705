import numpy as np
import pytest
from builders import read_csv_rows, write_manifest_rows
from hypothesis import given, strategies as st
from sklearn import metrics

import stocot_seg
from stocot_seg import InputError
from stocot_seg.metrics.classes import compute_class_scores


@given(st.integers(0, 1000), st.booleans())
def test_compute_class_scores_matches_scikit_learn(seed, multi_label):
    rng, case_ids = np.random.default_rng(seed), list(map(str, range(40)))
    scores = rng.random((40, 3)).round(1)  # with ties
    truth = rng.integers(2, size=(40, 3)) if multi_label else rng.permutation(40)[:, None] % 3
    predicted = (scores > 0.5).astype(int) if multi_label else scores.argmax(axis=1)[:, None]
    estimates, _ = compute_class_scores(truth, predicted, scores, case_ids, classes=2 if multi_label else 3)
    balanced_accuracies = [metrics.balanced_accuracy_score(*pair) for pair in zip(truth.T, predicted.T, strict=True)]
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "label_accuracy": np.mean(truth == predicted),
        "balanced_accuracy": np.mean(balanced_accuracies),
        "macro_auc": metrics.roc_auc_score(truth if multi_label else truth == np.arange(3), scores),
    }
    assert {name: estimate.mean for name, estimate in estimates.items()} == pytest.approx(expected)
    assert estimates["macro_auc"].low < expected["macro_auc"] < estimates["macro_auc"].high


@pytest.fixture
def reference(tmp_path):
    return write_manifest_rows(tmp_path, [{"id": index, "label": label} for index, label in enumerate("aab")])


def test_evaluate_writes_confusion_matrix(reference, tmp_path):
    (tmp_path / "predictions.csv").write_text("ID;Label\n2;B\n1;c\n0;a\n")
    stocot_seg.evaluate(tmp_path / "predictions.csv", reference, tmp_path / "out")
    rows = read_csv_rows(tmp_path / "out" / "confusion.csv")
    assert [list(row.values()) for row in rows] == [[*"a101"], [*"b010"], [*"c000"]]


def test_evaluate_rejects_missing_predictions(reference, tmp_path):
    (tmp_path / "predictions.csv").write_text("id,label\n0,a\n1,a\n")
    with pytest.raises(InputError, match="no row for 1 cases, such as 2"):
        stocot_seg.evaluate(tmp_path / "predictions.csv", reference)
