"""The segmentation methods. Each is a settings model and stages from a Frame to a Partition."""
