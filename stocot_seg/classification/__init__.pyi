from .audit import audit_probabilities as audit_probabilities, audit_run as audit_run
from .comparison import (
    draw_comparison as draw_comparison,
    get_paired_scores as get_paired_scores,
    measure_label_errors as measure_label_errors,
    score_corrections as score_corrections,
)
from .export import export_model as export_model
from .methods import get_method as get_method
from .networks import create_network_factory as create_network_factory
from .noise import LABEL_KIND as LABEL_KIND, NOISE_KINDS as NOISE_KINDS, plant_noise as plant_noise
from .planning import plan_run as plan_run
from .prediction import write_predictions as write_predictions
from .review import apply_corrections as apply_corrections
from .scores import score_predictions as score_predictions
from .statistics import collect_statistics as collect_statistics, describe_statistics as describe_statistics
from .training_data import load_training_data as load_training_data
