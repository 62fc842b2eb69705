"""The image preprocessing and augmentation that segmentation and classification share."""
