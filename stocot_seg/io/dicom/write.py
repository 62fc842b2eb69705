"""Writing of masks as DICOM-SEG, through highdicom."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import highdicom as hd
import numpy as np
from pydicom.sr.codedict import codes

from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.io.dicom.files import get_path, list_frames
from stocot_seg.io.dicom.series import SeriesHeader
from stocot_seg.io.volume import SegmentStyle, Volume

# The standard requires these attributes to be present, even if empty; anonymisers often delete them.
_PATIENT_KEYWORDS = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex")
_STUDY_KEYWORDS = ("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName")


def write_seg(path: Path, mask: Volume, segments: Sequence[SegmentStyle]) -> None:
    """Write a binary SEG that references the mask's source series, and so contains that series' patient data.

    Args:
        path: The file to write.
        mask: A label map with the header of the DICOM image to which it belongs.
        segments: The (value, name, colour) of each label. They are numbered from 1 in this order.

    Raises:
        InputError: If the image is not DICOM, has time frames, or lacks attributes that a SEG needs.
    """
    if not isinstance(mask.header, SeriesHeader) or len(mask.array) > 1:
        raise InputError(f"{path.name}: DICOM-SEG needs a DICOM image without time frames. Use --format nifti.")
    sources, planes = [frame.file for frame in mask.header.slices], mask.array[0].T
    source_path = get_path(sources[0])
    if len(list_frames(sources[0])) > 1:
        sources, planes = sources[:1], planes[np.argsort([frame.index for frame in mask.header.slices])]
    if "FrameOfReferenceUID" not in sources[0] and len(planes) > 1:
        raise InputError(f"{source_path}: has no FrameOfReferenceUID for a SEG to refer to. Use --format nifti.")
    for source in sources:
        for keyword in _PATIENT_KEYWORDS + _STUDY_KEYWORDS:
            setattr(source, keyword, source.get(keyword))
        source.SpecificCharacterSet = source.get("SpecificCharacterSet") or "ISO_IR 192"
    release = version("stocot-seg")
    algorithm = hd.AlgorithmIdentificationSequence("stocot-seg", codes.cid7162.ArtificialIntelligence, release)
    descriptions = [
        hd.seg.SegmentDescription(
            segment_number=number,
            segment_label=name[:64],
            segmented_property_category=codes.SCT.Tissue,
            segmented_property_type=codes.SCT.Tissue,
            algorithm_type="AUTOMATIC",
            algorithm_identification=algorithm,
            display_color=hd.color.CIELabColor.from_rgb(*colour),
        )
        for number, (_, name, colour) in enumerate(segments, 1)
    ]
    segment_numbers = np.zeros(planes.shape, np.uint8)
    for number, (value, _, _) in enumerate(segments, 1):
        segment_numbers[planes == value] = number
    with wrap_read_errors(source_path, "DICOM"):
        segmentation = hd.seg.Segmentation(
            source_images=sources,
            pixel_array=segment_numbers,
            segmentation_type="BINARY",
            segment_descriptions=descriptions,
            series_instance_uid=hd.UID(),
            series_number=900,
            sop_instance_uid=hd.UID(),
            instance_number=1,
            manufacturer="stocot-seg",
            manufacturer_model_name="stocot-seg",
            software_versions=release,
            device_serial_number="none",
            omit_empty_frames=bool(segment_numbers.any()),
        )
    segmentation.save_as(path)
