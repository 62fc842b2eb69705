import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import TensorDataset

import stocot_seg
from stocot_seg import InputError

TRUE_LABELS = torch.arange(2000) % 2
NOISY_LABELS = TRUE_LABELS ^ (torch.arange(2000) < 400)
INPUTS = torch.randn(2000, 5, generator=torch.Generator().manual_seed(0)) + 3 * TRUE_LABELS[:, None]
DATASET = TensorDataset(INPUTS, NOISY_LABELS)
CONFIG = {"budget": {"epochs": 15}}


def create_network():
    return nn.Sequential(nn.Linear(5, 16), nn.ReLU(), nn.Dropout(0.1), nn.Linear(16, 2))


def test_train_classifier_corrects_labels_reproducibly_with_dropout():
    first, second = (stocot_seg.train_classifier(create_network, DATASET, config=CONFIG) for _ in range(2))
    assert torch.equal(first.predict(INPUTS), second.predict(INPUTS))
    assert (first.networks[0](INPUTS).argmax(dim=1) == TRUE_LABELS).float().mean() > 0.97
    assert np.mean(first.audit.corrected[:, 0] == TRUE_LABELS.numpy()) > 0.95


def test_train_classifier_reads_integer_trusted_flags_as_booleans():
    is_trusted = [10 <= index < 30 for index in range(2000)]  # wrong labels, which would otherwise be corrected
    expected, actual = (
        stocot_seg.train_classifier(create_network, DATASET, trusted=flags, config=CONFIG)
        for flags in (is_trusted, list(map(int, is_trusted)))
    )
    assert torch.equal(actual.predict(INPUTS), expected.predict(INPUTS))
    assert np.array_equal(actual.audit.corrected, expected.audit.corrected)
    assert np.array_equal(actual.audit.corrected[10:30, 0], NOISY_LABELS[10:30])


def test_train_classifier_rejects_labels_beyond_output_count():
    with pytest.raises(InputError, match="2 outputs"):
        stocot_seg.train_classifier(create_network, DATASET, labels=TRUE_LABELS + 1)
