"""What is particular to segmentation: plan, preprocessing, patches, networks and inference."""
