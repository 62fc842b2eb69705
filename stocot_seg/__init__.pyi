from .api.audit import apply as apply, audit as audit
from .api.check import check as check
from .api.datasets import convert as convert, noise as noise
from .api.evaluate import evaluate as evaluate
from .api.predict import export as export, predict as predict
from .api.train import train as train
from .auditing.evidence import Evidence as Evidence
from .auditing.labels import audit_labels as audit_labels
from .auditing.masks import audit_cases as audit_cases
from .classification.in_memory import train_classifier as train_classifier
from .core.errors import InputError as InputError
from .experiments.compare import compare as compare
from .experiments.demo import demo as demo, write_phantoms as write_phantoms
from .methods.selection import select_labels as select_labels
from .metrics.distances import surface_distances as surface_distances
