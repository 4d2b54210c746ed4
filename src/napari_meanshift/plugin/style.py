"""What all dock widgets have in common."""

MIN_WIDTH = 330  # fits the title of the dock
ERROR_STYLE = "color: #e5534b"  # legible in both themes
