"""The figures of runs and comparisons, and the HTML review page."""
