"""One DICOM file: its attributes, its frames and its pixel data."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.pixels import get_decoder, pixel_array
from pydicom.uid import JPEG2000TransferSyntaxes

from stocot_seg.core.arrays import FloatArray
from stocot_seg.core.errors import InputError, wrap_read_errors
from stocot_seg.core.geometry import LPS_TO_RAS, Grid
from stocot_seg.io.volume import check_size, create_checked_grid

SEGMENTATION_MODALITIES = ("SEG", "RTSTRUCT")

# pydicom warns of every non-conformant value, and quotes it: that can be a patient's name.
warnings.filterwarnings("ignore", category=UserWarning, module="pydicom|highdicom")


@dataclass(frozen=True, eq=False)
class Frame:
    """One 2D plane of a DICOM file.

    Attributes:
        file: The file.
        index: The frame's zero-based index in it.
    """

    file: Dataset
    index: int

    def get_array(self, group: str, keyword: str) -> FloatArray | None:
        """Return a numeric attribute, or None if it is absent or empty.

        Args:
            group: The functional group sequence in which a multi-frame file stores it; empty if there is none.
            keyword: The attribute's DICOM keyword.
        """
        value = self._get_attribute(group, keyword)
        return None if value is None or value == "" else np.array(value, dtype=np.float64)

    def get_number(self, group: str, keyword: str, default: float = 0) -> float:
        """Return a scalar attribute as `get_array` finds it, or `default`."""
        return default if (value := self.get_array(group, keyword)) is None else float(value)

    @property
    def position(self) -> FloatArray | None:
        """The centre of the first pixel, in LPS millimetres."""
        return self.get_array("PlanePositionSequence", "ImagePositionPatient")

    @property
    def orientation(self) -> FloatArray | None:
        """Six LPS direction cosines: along a row, then down a column."""
        return self.get_array("PlaneOrientationSequence", "ImageOrientationPatient")

    @property
    def time_key(self) -> tuple[float, ...]:
        """The key that sorts the frames of one plane in time."""
        return (
            self.get_number("FrameContentSequence", "TemporalPositionIndex"),
            self.get_number("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime"),
            self.get_number("", "TemporalPositionIdentifier"),
            self.get_number("", "TriggerTime"),
        )

    def create_grid(self) -> Grid:
        """Create the grid of this plane alone, with the slice spacing, or else the thickness, that the file gives."""
        shape = (self.file.Columns, self.file.Rows, 1)
        spacing = self.get_array("PixelMeasuresSequence", "PixelSpacing")
        if spacing is None and (spacing := self.get_array("", "ImagerPixelSpacing")) is None:
            return Grid.from_pixels(shape)
        right, down = np.eye(3)[:2] if self.orientation is None else self.orientation.reshape(2, 3)
        thickness = abs(self.get_number("PixelMeasuresSequence", "SpacingBetweenSlices"))
        thickness = thickness or self.get_number("PixelMeasuresSequence", "SliceThickness") or 1
        affine = np.eye(4)
        affine[:3, :3] = np.column_stack([right * spacing[1], down * spacing[0], np.cross(right, down) * thickness])
        affine[:3, 3] = 0 if self.position is None else self.position
        return create_checked_grid(get_path(self.file), shape, LPS_TO_RAS @ affine)

    def _get_attribute(self, group: str, keyword: str) -> Any:
        """Look up an attribute in this frame's functional group, then in the shared one, then at the top level.

        Some single-frame files hold spurious functional groups. A position at the top level identifies those files.
        """
        if "ImagePositionPatient" not in self.file:
            for scope, index in (("PerFrame", self.index), ("Shared", 0)):
                groups = self.file.get(f"{scope}FunctionalGroupsSequence") or ()
                if index < len(groups) and (items := groups[index].get(group)) and keyword in items[0]:
                    return items[0].get(keyword)
        return self.file.get(keyword)


def open_dicom(path: Path) -> Dataset:
    """Read a file's attributes. Large pixel data stay on disk until they are accessed.

    Raises:
        InputError: If the file is not valid DICOM.
    """
    with wrap_read_errors(path, "DICOM"):
        return dcmread(path, defer_size="64 KB")


def is_image(file: Dataset) -> bool:
    """Return whether a file has pixel data that are neither a segmentation nor a dose."""
    return "PixelData" in file and file.get("Modality") not in (*SEGMENTATION_MODALITIES, "RTDOSE")


def get_path(file: Dataset) -> Path:
    """Return the path from which a file was read."""
    return Path(str(file.filename))


def list_frames(file: Dataset) -> list[Frame]:
    """Return a file's frames in stored order."""
    return [Frame(file, index) for index in range(int(file.get("NumberOfFrames") or 1))]


def decode_pixels(file: Dataset) -> np.ndarray:
    """Return a file's stored values, before any rescaling, as (frame, row, column, sample).

    Raises:
        InputError: If the pixel data are too large, or no decoder supports their transfer syntax.
    """
    shape = (int(file.get("NumberOfFrames") or 1), file.Rows, file.Columns, file.get("SamplesPerPixel", 1))
    check_size(get_path(file), shape)
    syntax = file.file_meta.TransferSyntaxUID
    if not syntax.is_transfer_syntax or (syntax.is_compressed and file.BitsAllocated == 1 and "RLE" in syntax.name):
        encoding = f"{file.BitsAllocated}-bit pixels compressed as '{syntax.name}'"
        raise InputError(f"{get_path(file)}: there is no decoder for {encoding}. Export it uncompressed.")
    # Pillow, with which pydicom decodes JPEG 2000, holds the GIL; ITK can decode slices in parallel.
    is_grey_jpeg_2000 = syntax in JPEG2000TransferSyntaxes and file.BitsAllocated > 1 and shape[-1] == 1
    use_pydicom = get_decoder(syntax).is_available and not is_grey_jpeg_2000
    return np.reshape(pixel_array(file) if use_pydicom else _decode_with_itk(file), shape)


def _decode_with_itk(file: Dataset) -> np.ndarray:
    """Decode pixel data, including lossless JPEG, for which pydicom needs GPL plug-ins.

    ITK is given a copy without the attributes by which it would rescale or invert the values.
    """
    import SimpleITK as sitk  # noqa: N813

    stripped = Dataset({tag: file[tag] for tag in file.keys() if tag.group == 0x28 and tag.element < 0x1000})  # noqa: SIM118
    stripped.add(file["PixelData"])
    stripped.file_meta, stripped.SOPClassUID = file.file_meta, file.SOPClassUID
    stripped.add_new("PhotometricInterpretation", "CS", file.PhotometricInterpretation.replace("CHROME1", "CHROME2"))
    with TemporaryDirectory() as directory:
        stripped.save_as(f"{directory}/pixels.dcm", enforce_file_format=True)
        return np.asarray(sitk.GetArrayFromImage(sitk.ReadImage(f"{directory}/pixels.dcm")))
