import pytest
import torch

from stocot_seg.classification.networks import Classifier, create_classifier
from stocot_seg.core.settings import Plan


@pytest.mark.parametrize(
    ("name", "patch"),
    [
        ("cnn4", (28, 28)),
        ("cnn6", (28, 30)),
        ("cnn9", (32, 32)),
        ("resnet1d", (250,)),
        ("resnet18", (32, 32, 32)),
        ("densenet121", (64,)),
    ],
)
def test_classifier_returns_logits_and_features(name, patch):
    plan, inputs = Plan(network=name, patch=patch, dimensions=len(patch)), torch.zeros(1, 2, *patch)
    classifier = Classifier(create_classifier(plan, 2, 5), multi_label=True).eval()
    assert classifier(inputs).shape == (1, 2, 5)
    assert classifier.extract_features(inputs).shape[1] >= 128
