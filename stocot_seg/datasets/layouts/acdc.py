"""The layout of the Automated Cardiac Diagnosis Challenge (ACDC)."""

import re
from pathlib import Path

from stocot_seg.datasets.case import Case
from stocot_seg.datasets.manifest import SPLITS


def list_acdc_cases(directory: Path) -> list[Case]:
    """List a case per mask named like `patient001_frame01_gt.nii.gz` below `directory`.

    The image is `patient001_frame01.nii.gz` if it exists, otherwise that frame of `patient001_4d.nii.gz`. The `phase`
    column is 'ED' or 'ES', according to the patient's `Info.cfg`.
    """
    cases = []
    for mask in sorted(directory.rglob("[!.]*_gt.nii*")):
        if match := re.fullmatch(r"((.+)_frame(\d+))_gt(\.nii(?:\.gz)?)", mask.name):
            case_id, patient, frame_number, suffix = match.groups()
            image, frame = mask.with_name(case_id + suffix), None
            if not image.exists():
                image, frame = mask.with_name(f"{patient}_4d{suffix}"), int(frame_number)
            info = path.read_text() if (path := mask.with_name("Info.cfg")).exists() else ""
            phase = re.search(rf"^(E[DS]):\s*0*{int(frame_number)}\s*$", info, re.MULTILINE)
            columns = {"phase": phase[1]} if phase else {}
            split = SPLITS.get(mask.relative_to(directory).parts[0].lower(), "train")
            cases.append(Case(case_id, {"": image}, {"": mask}, patient, split, frame=frame, columns=columns))
    return cases
