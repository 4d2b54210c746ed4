"""The widget under Layers > Measure that scores labels and tunes settings."""
