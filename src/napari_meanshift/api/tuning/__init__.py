"""Finds the settings that best reproduce an example."""
