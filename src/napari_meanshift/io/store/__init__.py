"""The OME-Zarr folder that a run fills chunk by chunk, and can resume."""
