"""Coherent regions, grouped from the filtered image."""
