import torch

from stocot_seg.classification.symmetry import find_symmetries


def test_find_symmetries_allows_only_flips_that_preserve_every_class():
    texture = torch.randn(400, 1, 16, 16, generator=torch.Generator().manual_seed(0))
    groups = torch.arange(400)[:, None] % 2 == torch.arange(2)
    assert find_symmetries(texture, groups) == {"flips": True, "quarter_turns": True}
    assert find_symmetries(texture + torch.linspace(0, 2, 16)[:, None], groups) == {"flips": "left-right"}
    diagonal = texture + texture.roll((1, 1), (2, 3))
    diagonal[groups[:, 0]] = diagonal[groups[:, 0]].flip(3)  # the union of the two classes is symmetric
    assert find_symmetries(diagonal, groups) == {}
