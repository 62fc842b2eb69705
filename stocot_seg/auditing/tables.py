"""Table rows of an audit, in the user's terms: file voxel indices, millimetres and manifest columns."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import betaincinv

from stocot_seg.auditing.correction import Finding
from stocot_seg.core.geometry import Grid, Orientation
from stocot_seg.io.tables import Row

FINDING_COLUMNS = ("id", "structure", "kind", "suspicion", "first_slice", "last_slice", "slice_axis")


def format_finding(finding: Finding, names: Sequence[str], grid: Grid, orientation: Orientation) -> Row:
    """Convert a finding to a table row.

    Args:
        finding: A finding in the upright array.
        names: The name of each class.
        grid: The grid of the user's file.
        orientation: The reordering from that file's axes to the upright ones.

    Returns:
        The structure, kind, size, slice range and centre, as zero-based indices into the user's file. If `grid` is
        physical, also the centre in RAS millimetres and the volume in millilitres.
    """
    corners = np.array([[part.start, part.stop - 1] for part in finding.box]).T
    slice_indices = orientation.to_stored_indices(corners, grid.shape)[:, orientation.order[0]]
    centre = orientation.to_stored_indices(np.array(finding.centre), grid.shape)
    row: Row = {"structure": names[finding.label], "kind": finding.kind, "slice_axis": "ijk"[orientation.order[0]]}
    row |= {"first_slice": int(slice_indices.min()), "last_slice": int(slice_indices.max())}
    row |= dict(zip("ijk", centre.round().astype(int).tolist(), strict=True)) | {"voxels": finding.voxel_count}
    if grid.is_physical:
        row |= dict(zip(("x_mm", "y_mm", "z_mm"), grid.to_world(centre).round(1).tolist(), strict=True))
        row["volume_ml"] = finding.voxel_count * grid.voxel_ml
    return row


def get_main_kinds(findings: Sequence[Row]) -> list[str]:
    """List the kinds of one case's findings by falling voxel count, omitting those under a fifth of the largest.

    Example:
        >>> get_main_kinds([{"kind": "extra", "voxels": 9}, {"kind": "missed", "voxels": 50}])
        ['missed']
    """
    voxel_counts: Counter[str] = Counter()
    for finding in findings:
        voxel_counts[finding["kind"]] += finding["voxels"]
    return [kind for kind, count in voxel_counts.most_common() if 5 * count >= max(voxel_counts.values())]


def compute_rates_by_column(columns: Sequence[Mapping[str, str]], flagged: Sequence[bool]) -> list[Row]:
    """Compute the fraction of flagged cases for each value of each manifest column.

    Values are compared without regard to letter case. Empty values are skipped, and so are columns in which no two
    cases share a value.

    Args:
        columns: Per case, the value in each column.
        flagged: Per case, whether it was flagged.

    Returns:
        A row per column and value, with the counts, the rate, and its 95% Jeffreys interval as `low` and `high`.
    """
    groups: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    spellings: dict[tuple[str, str], str] = {}
    for cells, is_flagged in zip(columns, flagged, strict=True):
        for column, value in cells.items():
            if value:
                groups[column][spellings.setdefault((column, value.casefold()), value)].append(is_flagged)
    return [
        {"column": column, "value": value, **_summarise_flags(sum(flags), len(flags))}
        for column, flags_by_value in groups.items()
        if any(len(flags) > 1 for flags in flags_by_value.values())
        for value, flags in sorted(flags_by_value.items())
    ]


def _summarise_flags(flagged_count: int, case_count: int) -> Row:
    low, high = betaincinv(flagged_count + 0.5, case_count - flagged_count + 0.5, [0.025, 0.975]).tolist()
    interval = {"low": low if flagged_count else 0.0, "high": high if flagged_count < case_count else 1.0}
    return {"cases": case_count, "flagged": flagged_count, "rate": flagged_count / case_count, **interval}
