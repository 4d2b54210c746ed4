"""Divides one object in two, frame after frame."""

import numpy as np

_LEAST_SHARE = 0.2  # a smaller part means that the object has no waist between the seeds


class Divider:
    """Cuts an object at its waist between two ZYX seeds, which then travel with its parts."""

    def __init__(self, seeds: np.ndarray, voxel_shape: tuple[float, float, float]) -> None:
        self._seeds, self._sides = seeds, np.array(voxel_shape)
        self._middle: np.ndarray | None = None

    def divide(self, places: np.ndarray) -> np.ndarray:
        """Take the object's pixels in the next frame; return which go to the second seed."""
        middle = places.mean(axis=0)
        seeds = self._seeds if self._middle is None else self._seeds + middle - self._middle
        distances = np.linalg.norm((places - seeds[:, np.newaxis]) * self._sides, axis=-1)
        is_second = self._flood(places, distances.argmin(axis=1))
        if not _LEAST_SHARE <= is_second.mean() <= 1 - _LEAST_SHARE:
            is_second = distances[1] < distances[0]
        if 0 < is_second.mean() < 1:
            self._seeds = np.array([places[part].mean(axis=0) for part in (~is_second, is_second)])
            self._middle = middle
            return is_second
        return np.zeros(len(places), bool)

    def _flood(self, places: np.ndarray, starts: np.ndarray) -> np.ndarray:
        from scipy.ndimage import distance_transform_edt
        from skimage.segmentation import watershed

        extended = np.ptp(places, axis=0) > 0
        if not extended.any():
            return np.zeros(len(places), bool)
        local = (places - places.min(axis=0) + 1)[:, extended]
        markers = np.zeros(local.max(axis=0) + 2, np.int32)
        inside = np.zeros(markers.shape, bool)
        inside[tuple(local.T)] = True
        markers[tuple(local[starts].T)] = 1, 2
        depth = distance_transform_edt(inside, self._sides[extended])
        return np.asarray(watershed(-depth, markers, mask=inside)[tuple(local.T)] == 2)
