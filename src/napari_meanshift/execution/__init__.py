"""Runs kernels on threads."""
