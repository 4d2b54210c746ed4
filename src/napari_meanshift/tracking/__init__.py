"""Ids that last over time."""
