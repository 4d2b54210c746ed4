"""The napari side. Importing this package loads no Qt, and no algorithm lives here."""
