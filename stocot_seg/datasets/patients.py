"""Infers which cases belong to one patient, and detects patients that leak across splits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from stocot_seg.datasets.case import Case

_MAX_LISTED_DUPLICATES = 20


class ScanIdentity(Protocol):
    """The properties of a scan that link it to other scans."""

    @property
    def digest(self) -> bytes:
        """A hash of the image values, which is equal for duplicates."""

    @property
    def dicom_patient(self) -> str:
        """The DICOM PatientID, or '' if there is none."""


def infer_patients(
    cases: list[Case], identities: Sequence[ScanIdentity], *, merge_duplicates: bool
) -> tuple[list[Case], list[str]]:
    """Fill in missing patients from DICOM headers, and find duplicate scans.

    A PatientID is replaced with a serial number, so that it does not appear in any output.

    Args:
        cases: The cases, which are updated in place.
        identities: The identity of each case's scan, in the same order.
        merge_duplicates: Whether to assign all duplicates of a scan to the patient of the first.

    Returns:
        `cases`, and a warning for each set of duplicates.
    """
    indices_by_digest: dict[bytes, list[int]] = defaultdict(list)
    pseudonyms: dict[str, str] = {}
    for index, identity in enumerate(identities):
        indices_by_digest[identity.digest].append(index)
        if identity.dicom_patient and not cases[index].patient:
            pseudonym = pseudonyms.setdefault(identity.dicom_patient, f"patient-{len(pseudonyms) + 1:04d}")
            cases[index] = replace(cases[index], patient=pseudonym)
    warnings = []
    finding = "are duplicates of one scan" + (", and count as one patient" if merge_duplicates else "")
    for indices in (indices for indices in indices_by_digest.values() if len(indices) > 1):
        first, case_ids = cases[indices[0]], ", ".join(cases[index].id for index in indices[:_MAX_LISTED_DUPLICATES])
        warnings.append(f"Cases {case_ids}: {finding}. Keep one, unless they hold different annotators' labels.")
        for index in indices if merge_duplicates else ():
            cases[index] = replace(cases[index], patient=first.patient or first.id)
    return cases, warnings


def find_split_problems(cases: Sequence[Case]) -> list[str]:
    """Return a message for each patient who has cases in more than one split."""
    cases_by_group: dict[str, dict[str, Case]] = defaultdict(dict)
    for case in cases:
        cases_by_group[case.group].setdefault(case.split, case)
    return [
        f"Patient {next(iter(case_by_split.values())).patient}: is on both sides of a split "
        f"({', '.join(f'{case.id} in {split}' for split, case in case_by_split.items())}). "
        "Put all their scans in one split; or, if these are several people, distinguish them in a 'patient' column."
        for case_by_split in cases_by_group.values()
        if len(case_by_split) > 1
    ]
