"""`convert` and `noise`, which write new data sets."""

from pathlib import Path

from stocot_seg.api.tasks import resolve_task
from stocot_seg.core.settings import Config, PathArgument, load_settings
from stocot_seg.datasets.layouts import open_dataset
from stocot_seg.datasets.traversal import ProgressCallback
from stocot_seg.io.output import create_output_directory
from stocot_seg.segmentation.conversion import convert_dataset
from stocot_seg.tasks.noise import write_noisy_dataset


def convert(
    data: PathArgument, out: PathArgument, *, config: Config = None, progress: ProgressCallback | None = None
) -> Path:
    """Write a data set of masks as NIfTI files, each on its own grid.

    Args:
        data: A manifest, or a directory in a known layout.
        out: A new or empty directory.
        config: Settings, of which `data` says how to read the files.
        progress: Called with the number of cases done, and their total.

    Returns:
        The path of the new manifest.

    Raises:
        InputError: If the data have problems or class labels, or `out` is in use.

    Example:
        >>> stocot_seg.convert("phantoms", "nifti").name
        'manifest.csv'
    """
    dataset = open_dataset(Path(data), load_settings(config).data)
    with create_output_directory(Path(out)) as directory:
        convert_dataset(dataset, directory, progress)
    return directory / "manifest.csv"


def noise(
    data: PathArgument, out: PathArgument, *, kind: str, rate: float, seed: int | None = None, config: Config = None
) -> Path:
    """Plant faults in a copy of the labels. Test cases and trusted cases keep theirs, and images are not copied.

    Args:
        data: A manifest, or a directory in a known layout.
        out: A new or empty directory.
        kind: For masks 'dilation', 'erosion', 'markov', 'shift', 'warp', 'missing', 'extra', 'swap', 'skip', a 'mix' of
            these, or 'papillary'. For class labels 'uniform', 'bias' or 'cell'.
        rate: The fraction of labels that get a fault, from 0 to 1.
        seed: The random seed; by default that of `config`, or 0.
        config: Settings, of which `data` says how to read the files.

    Returns:
        The path of the new manifest. `answers.csv` beside it names each case's fault.

    Raises:
        InputError: If the data have problems, `kind` or `rate` does not suit them, or `out` is in use.

    Example:
        >>> stocot_seg.noise("phantoms", "noisy", kind="shift", rate=0.5).with_name("answers.csv").exists()
        True
    """
    settings = load_settings(config, seed=seed)
    dataset = open_dataset(Path(data), settings.data)
    return write_noisy_dataset(resolve_task(dataset), dataset, Path(out), kind, rate, settings.seed)
