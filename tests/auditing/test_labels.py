"""Auditing class labels from a model's probabilities."""

import numpy as np
import pytest
from method_builders import simulate_noisy_labels

from stocot_seg import audit_labels


@pytest.mark.parametrize("separation", [0, 1, 2, 4])
@pytest.mark.parametrize("noise_rate", [0, 0.05])
def test_audit_labels_preserves_accuracy_and_rare_class_on_hard_task(separation, noise_rate):
    transition = (1 - 1.5 * noise_rate) * np.eye(3) + noise_rate / 2
    true_classes, labels, probabilities = simulate_noisy_labels(transition, separation, [0.75, 0.2, 0.05])
    corrected, is_correct = audit_labels(labels, probabilities).corrected[:, 0], labels == true_classes
    assert np.mean(corrected == true_classes) >= np.mean(is_correct) - (0.005 if noise_rate == 0 else 0)
    assert np.mean(corrected[is_correct] == 2) > 0.9 * np.mean(labels[is_correct] == 2)


def test_audit_labels_estimates_no_noise_from_few_confident_errors_on_small_set():
    indices, confidence = np.arange(220), np.linspace(0.95, 0.55, 220)[:, None]
    true_classes = indices % 2
    predicted = true_classes ^ (indices % np.where(indices < 90, 13, 3) == 0)
    probabilities = np.where(np.arange(2) == predicted[:, None], confidence, 1 - confidence)
    assert audit_labels(true_classes, probabilities).noise_rate == 0


@pytest.mark.parametrize("seed", range(10))
def test_audit_labels_preserves_rare_class_if_model_always_predicts_majority_class(seed):
    rng = np.random.default_rng(seed)
    true_classes = (rng.random(220) < 0.27).astype(int)
    rare_probability = 0.2 + 0.02 * (0.5 * true_classes + rng.normal(size=220))
    audit = audit_labels(true_classes, np.stack([1 - rare_probability, rare_probability], axis=1))
    assert (audit.corrected[:, 0] == true_classes).all()


def test_audit_labels_corrects_small_imbalanced_set_with_confident_model():
    true_classes = (np.arange(40) % 5 == 0).astype(int)
    labels = true_classes ^ np.isin(np.arange(40), [0, 7, 14, 21])
    audit = audit_labels(labels, 0.998 * np.eye(2)[true_classes] + 0.001)
    assert (audit.corrected[:, 0] == true_classes).all()


def test_audit_labels_flags_slight_noise_on_easy_task():
    true_classes, labels, probabilities = simulate_noisy_labels(0.97 * np.eye(3) + 0.01, separation=5, case_count=500)
    assert np.mean(audit_labels(labels, probabilities).suspicion[true_classes != labels] > 0.5) > 0.8


def test_audit_labels_ranks_least_probable_label_first_without_noise():
    _, labels, probabilities = simulate_noisy_labels(np.eye(3), separation=2)
    label_probabilities = probabilities[np.arange(len(labels)), labels]
    assert audit_labels(labels, probabilities).suspicion.argmax() == label_probabilities.argmin()
