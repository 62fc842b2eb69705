"""The papers' settings, installed as `stocot_seg.configs` so that `--config` finds them by name."""
