"""Rasterisation of contours."""

import numpy as np
from hypothesis import given, strategies as st
from matplotlib.path import Path as Polygon

from stocot_seg.io.contours import fill_contours


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_fill_contours_matches_matplotlib(seed, vertex_count):
    rng = np.random.default_rng(seed)
    angles = np.sort(rng.uniform(0, 2 * np.pi, vertex_count))
    points = 8 + rng.uniform(2, 12, (vertex_count, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    expected = Polygon(points).contains_points(np.argwhere(np.ones((16, 14)))).reshape(16, 14)
    assert np.array_equal(fill_contours([points], (16, 14)), expected)
