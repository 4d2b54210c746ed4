"""Connected regions of a class image, and dissolving the small ones. Class 0 is masked."""

import numpy as np
from skimage.measure import label


def regions(classes):
    return label(classes, connectivity=1)


def neighbors(pixel, shape):
    for axis in range(len(shape)):
        for step in (-1, 1):
            if 0 <= pixel[axis] + step < shape[axis]:
                yield (*pixel[:axis], pixel[axis] + step, *pixel[axis + 1 :])


def peel(classes, pixels, colors, centers):
    """Hand over one contour after another. Returns False if nothing borders on the region."""
    own, left = classes[pixels[0]], set(pixels)
    while left:
        contour = {}
        for pixel in left:
            others = {classes[n] for n in neighbors(pixel, classes.shape)} - {0, own}
            ranked = sorted((np.sum((colors[pixel] - centers[k - 1]) ** 2), k) for k in others)
            if ranked:
                contour[pixel] = ranked[0][1]
        if not contour:
            return False
        for pixel, heir in contour.items():
            classes[pixel] = heir
        left -= set(contour)
    return True


def dissolve(classes, colors, centers, min_size):
    classes = classes.copy()
    while True:
        numbered = regions(classes)
        found = [
            list(map(tuple, np.argwhere(numbered == region)))
            for region in np.flatnonzero(np.bincount(numbered.ravel()) < min_size)
            if region != 0
        ]
        found.sort(key=lambda pixels: (len(pixels), classes[pixels[0]]))
        if not any(peel(classes, pixels, colors, centers) for pixels in found):
            return classes
