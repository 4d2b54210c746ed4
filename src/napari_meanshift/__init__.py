"""Mean-shift segmentation of images, volumes and time-lapses."""

import lazy_loader

# The names are listed in __init__.pyi and load on first use, so that start-up stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
