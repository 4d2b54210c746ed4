"""The mean-shift filter, on which `smooth`, Regions and Objects rest."""
