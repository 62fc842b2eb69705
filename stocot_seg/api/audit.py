"""`audit` and `apply`, which find wrong labels and correct them."""

from pathlib import Path
from typing import TYPE_CHECKING

from stocot_seg.api.tasks import resolve_task
from stocot_seg.core.errors import InputError
from stocot_seg.core.settings import Config, PathArgument, Settings, load_settings
from stocot_seg.datasets.layouts import open_split
from stocot_seg.datasets.traversal import ProgressCallback
from stocot_seg.io.formats import MaskFormat
from stocot_seg.io.output import require_empty_directory
from stocot_seg.tasks.records import InferenceOptions
from stocot_seg.tasks.review import apply_decisions, open_audit
from stocot_seg.training.run import Run

if TYPE_CHECKING:
    from stocot_seg.tasks.audit_output import Audit


def audit(
    source: PathArgument,
    out: PathArgument,
    *,
    probabilities: PathArgument | None = None,
    format: MaskFormat = "same",
    device: str = "auto",
    config: Config = None,
    progress: ProgressCallback | None = None,
) -> Audit:
    """Rank the training labels by suspicion, say what is wrong with them, and write corrected ones and a review page.

    Args:
        source: The directory that `train` wrote; or, with `probabilities`, a data set.
        out: A new or empty directory.
        probabilities: Another model's output for `source`: a directory of arrays for masks, or a table for classes.
        format: Of the corrected masks: 'same' as the input, 'nifti', 'seg.nrrd' or 'dicom-seg'.
        device: 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps'.
        config: With `probabilities` only: settings, of which `data` says how to read the files.
        progress: Called with the number of cases done, and their total.

    Returns:
        The `cases`, most suspect first, the `findings`, and the `summary`.

    Raises:
        InputError: If `source` is no finished run, a file cannot be read, or `out` is in use.

    Example:
        >>> result = stocot_seg.audit("run", "audit")
        >>> result.summary["cases"], result.cases[0]["suspicion"] >= result.cases[-1]["suspicion"]
        (12, True)
    """
    options, settings = InferenceOptions(device, format, progress), load_settings(config)
    require_empty_directory(Path(out))
    if probabilities is not None:
        dataset = open_split(source, settings.data, None)
        return resolve_task(dataset).audit_probabilities(dataset, Path(probabilities), settings, Path(out), options)
    if settings != Settings():
        raise InputError("A run is audited with its own settings. Give options for reading only with --probabilities.")
    if not Path(source, "run.json").exists():
        raise InputError(f"{source}: is not a run. Give the --out of 'stocot train', or data with --probabilities.")
    run = Run.open(Path(source))
    return resolve_task(run).audit_run(run, Path(out), options)


def apply(audit: PathArgument, decisions: PathArgument, out: PathArgument) -> Path:
    """Write a new data set with the corrections that were accepted on an audit's review page.

    Accepted and rejected cases have been reviewed, so they become `trusted`.

    Args:
        audit: The directory that `audit` wrote.
        decisions: The file that was saved from its `report.html`.
        out: A new or empty directory.

    Returns:
        The path of the new manifest. `changes.csv` beside it lists the decisions.

    Raises:
        InputError: If the decisions are another audit's, a label has changed since the audit, or `out` is in use.

    Example:
        >>> import json
        >>> audit_id = stocot_seg.audit("run", "audit").summary["audit"]
        >>> decisions = {"format": 1, "audit": audit_id, "decisions": {"phantom-000": "accept"}}
        >>> _ = Path("decisions.json").write_text(json.dumps(decisions))
        >>> stocot_seg.apply("audit", "decisions.json", "reviewed").name
        'manifest.csv'
    """
    record, dataset = open_audit(Path(audit))
    apply_decisions(resolve_task(dataset), record, dataset, Path(decisions), Path(out))
    return Path(out, "manifest.csv")
