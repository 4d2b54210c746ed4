"""One module for each format. Its `open_series` lists the images in a file."""
