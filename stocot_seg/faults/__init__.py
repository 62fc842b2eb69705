"""Synthetic label noise and synthetic images, to test methods against a known ground truth: arrays in, arrays out."""
