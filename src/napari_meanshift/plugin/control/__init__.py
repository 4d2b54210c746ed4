"""What the workbench does, apart from how it looks. Nothing here needs Qt or a screen."""
