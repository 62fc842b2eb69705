"""Segmentation and classification metrics, with confidence intervals: arrays in, numbers out."""
