"""Plain descriptions of inputs, settings and results."""
