"""`python -m stocot_seg`."""

from stocot_seg.cli.commands import main

main()
