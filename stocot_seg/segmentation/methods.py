"""The training methods for masks, by name."""

from stocot_seg.core.errors import check_choice
from stocot_seg.methods.base import MethodFactory
from stocot_seg.methods.baselines.plain import Plain
from stocot_seg.methods.stocot_paper import StocotPaper
from stocot_seg.methods.stocot_segmentation import StocotSegmentation

METHODS: dict[str, MethodFactory] = {"stocot": StocotSegmentation, "stocot-paper": StocotPaper, "plain": Plain}


def get_method(name: str) -> MethodFactory:
    """Look up a method for masks, or raise `InputError`."""
    return METHODS[check_choice(name, METHODS, "segmentation method")]
