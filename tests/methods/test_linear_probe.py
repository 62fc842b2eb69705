"""The linear probe."""

import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st
from method_builders import make_binary_probabilities

from stocot_seg.methods.linear_probe import compute_label_correlation, predict_leave_one_out
from stocot_seg.methods.losses import encode_one_hot


@given(st.integers(0, 1000), st.integers(1, 60))
def test_predict_leave_one_out_does_not_leak_label_of_predicted_case(seed, feature_count):
    generator = torch.Generator().manual_seed(seed)
    labels = encode_one_hot(torch.randint(3, (400, 2), generator=generator), 2)  # a third of the cells have no label
    features = torch.randn(400, feature_count, generator=generator)
    assert compute_label_correlation(predict_leave_one_out(features, labels), labels) < 0.2


def test_compute_label_correlation_is_pearson_correlation_over_labelled_cases():
    labels, probabilities = torch.tensor([[0], [1], [1], [0], [2]]), [0.9, 0.4, 0.5, 0.45, 0.1]
    correlation = compute_label_correlation(make_binary_probabilities(*probabilities), encode_one_hot(labels, 2))
    assert correlation == pytest.approx(np.corrcoef(probabilities[:4], [1, 0, 0, 1])[0, 1])
