"""The arguments and options that commands share, and their conversion to settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from stocot_seg.core.errors import wrap_read_errors

if TYPE_CHECKING:
    from stocot_seg.core.settings import Settings

Data = Annotated[Path, Argument(metavar="DATA", help="A manifest (CSV), or a directory in a known layout.")]
RunDirectory = Annotated[Path, Argument(metavar="RUN", help="The directory that 'train' wrote.")]
Out = Annotated[Path, Option(help="A new or empty output directory.")]
Config = Annotated[Path | None, Option(help="A YAML file such as a run's settings.yaml, or a paper's config by name.")]
Ignore = Annotated[int | None, Option(help="The label value of voxels to leave out.")]
Segments = Annotated[str | None, Option(help="Comma-separated named segments to use; later ones win overlaps.")]
Align = Annotated[str | None, Option(help="For masks on another grid than their image: resample or voxel-order.")]
Seed = Annotated[int | None, Option(help="Random seed.  [default: 0]")]
Split = Annotated[str | None, Option(help="Only the cases of this split: train, validation or test.")]
Format = Annotated[str, Option(help="Mask format: same (as the input), nifti, seg.nrrd or dicom-seg.")]
Device = Annotated[str | None, Option(help="auto, cpu, cuda, cuda:N or mps.  [default: auto]")]
Minutes = Annotated[float | None, Option(help="Training time of a run.")]
Steps = Annotated[int | None, Option(help="Training steps of a run; with a seed, reproducible.")]


def split_items(text: str) -> list[str]:
    """Split comma-separated text."""
    return [item.strip() for item in text.split(",") if item.strip()]


def parse_values(text: str) -> list[Any]:
    """Parse comma-separated YAML values, or raise `InputError`."""
    import yaml

    with wrap_read_errors(Path(text), "comma-separated values"):
        return list(yaml.safe_load(f"[{text}]"))


def build_settings(
    config: Path | None, ignore_label: int | None, segments: str | None, align: str | None, **overrides: object
) -> Settings:
    """Load `config` with the options for reading data and any `overrides` applied."""
    from stocot_seg.core.settings import load_settings

    data = {"ignore_label": ignore_label, "segments": split_items(segments) if segments else None, "align": align}
    return load_settings(config, data=data, **overrides)
