"""Dominant colours or intensities, followed from frame to frame."""
