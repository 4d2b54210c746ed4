"""Cells: found, outlined and kept apart."""
