"""DICOM images, and the two ways in which DICOM stores their segmentations."""
