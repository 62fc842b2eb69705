"""Learning from noisy masks and labels by stochastic co-teaching. Each command of `stocot` is a function here.

The names in `__init__.pyi` are imported on first use: torch alone takes longer to load than most commands to run.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
