"""Numba kernels: serial, free of the GIL, and unaware of settings and axes."""
