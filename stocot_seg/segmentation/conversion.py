"""`convert`: any data set of masks as NIfTI files."""

from dataclasses import replace
from pathlib import Path

from stocot_seg.datasets.case import Case, Dataset
from stocot_seg.datasets.manifest import write_manifest
from stocot_seg.datasets.scans import match_channels, read_labelled_scan, read_unlabelled_scan
from stocot_seg.datasets.traversal import ProgressCallback, map_cases, report_progress
from stocot_seg.io.formats import write_volume
from stocot_seg.io.output import escape_file_stem
from stocot_seg.io.volume import cast_to_smallest_integer
from stocot_seg.segmentation.outputs import replace_mask, write_description, write_mask
from stocot_seg.segmentation.statistics import collect_statistics


def convert_dataset(dataset: Dataset, out: Path, progress: ProgressCallback | None) -> None:
    """Write each channel and mask on its own grid into `out`, with `manifest.csv`; or raise `InputError`."""
    statistics = collect_statistics(dataset).require_valid()
    cases, options, channels = statistics.dataset.cases, dataset.options, statistics.channels
    labels, numbered_labels = statistics.labels, statistics.labels.to_numbered()
    numbers = [f"{index:04d}" for index in range(len(channels))] if len(channels) > 1 else [""]

    def write_case(case: Case) -> Case:
        if case.labels:
            scan, mask = read_labelled_scan(case, options)
            path = write_mask(out / "labels", case.id, labels.encode(mask), scan.source, numbered_labels, "nifti")
            case = replace_mask(case, path, scan, numbered_labels, labels.get_drawn_as(case, mask))
        else:
            scan = read_unlabelled_scan(case, options, channels)
        array, images = match_channels(scan, len(channels)).array, {}
        if array.dtype.kind == "f" and (array == array.round()).all():  # as CT is, after rescaling
            array = cast_to_smallest_integer(array)
        for index, name in enumerate(channels if all(channels) else numbers):
            images[name] = out / "images" / f"{escape_file_stem(f'{case.id}_{name}' if name else case.id)}.nii.gz"
            write_volume(images[name], replace(scan.source, array=array[:, index], layers="time"))
        return replace(case, images=images, series=None, frame=None)

    results = report_progress(map_cases(cases, write_case), len(cases), progress)
    write_manifest(out / "manifest.csv", [case for _, case in results])
    modalities = dataset.modalities or ["CT" if is_ct else "" for is_ct in statistics.cases[0].is_ct]
    write_description(out, numbered_labels, modalities)
