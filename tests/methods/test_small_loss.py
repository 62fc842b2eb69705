"""The small-loss selector."""

from method_builders import ClassMethodHarness


def test_small_loss_selector_keeps_labels_of_rare_class():
    labels, predictions = [[1, 0]] * 4 + [[0, 0]] * 6 + [[0, 1]] * 10, [[0.9, 0.9]] * 20
    harness = ClassMethodHarness("co-teaching", labels, predictions, predictions, noise_rate=0.1)
    assert harness.run_step(0.5).kept[0][:4, 0].sum() == 2  # of 20% positives, 44% are flipped negatives
