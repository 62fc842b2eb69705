"""The training methods for class labels, by name."""

from functools import partial

from stocot_seg.core.errors import check_choice
from stocot_seg.methods.base import MethodFactory
from stocot_seg.methods.baselines import assemblies, divide_mix, joint_optimisation, plain, reweighting
from stocot_seg.methods.co_correcting import create_co_correcting
from stocot_seg.methods.stocot_classification import StocotClassification
from stocot_seg.methods.stocot_paper import StocotPaper

METHODS: dict[str, MethodFactory] = {
    "stocot": StocotClassification,
    "stocot-paper": StocotPaper,
    "plain": plain.Plain,
    "co-correcting": create_co_correcting,
    "co-teaching": assemblies.create_co_teaching,
    "co-teaching+": partial(assemblies.create_co_teaching, plus=True),
    "decoupling": assemblies.create_decoupling,
    "mentornet": assemblies.create_mentornet,
    "bootstrapping": assemblies.create_bootstrapping,
    "bootstrapping-hard": partial(assemblies.create_bootstrapping, hard=True),
    "pencil": assemblies.create_pencil,
    "joint-optimisation": joint_optimisation.JointOptimisation,
    "dividemix": divide_mix.DivideMix,
    "reweighting": reweighting.Reweighting,
}


def get_method(name: str) -> MethodFactory:
    """Look up a method for class labels, or raise `InputError`."""
    return METHODS[check_choice(name, METHODS, "classification method")]
