"""sRGB and CIE 1976 Luv under D65, with scikit-image's constants."""

import numpy as np

from napari_meanshift.kernels.jit import exact, kernel, unsigned

f32 = np.float32

_XYZ_FROM_RGB = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_TO_X, _TO_Y, _TO_Z = (tuple(row) for row in _XYZ_FROM_RGB.astype(f32))
_TO_RED, _TO_GREEN, _TO_BLUE = (tuple(row) for row in np.linalg.inv(_XYZ_FROM_RGB).astype(f32))
_WHITE_X, _WHITE_Z = 0.95047, 1.08883
_WHITE_U = f32(4 * _WHITE_X / (_WHITE_X + 15 + 3 * _WHITE_Z))
_WHITE_V = f32(9 / (_WHITE_X + 15 + 3 * _WHITE_Z))
_DARK = f32(0.008856)  # lightness is linear in Y below this


def linear_light(srgb: np.ndarray) -> np.ndarray:
    """Undo the gamma curve of values from 0 to 1."""
    curved = ((srgb + 0.055) / 1.055) ** 2.4
    return np.where(srgb > 0.04045, curved, srgb / 12.92).astype(f32)


@exact
def _cube_root(value: np.float32) -> np.float32:
    # Dividing the exponent by three comes within 4%. Unlike a call to libm, this vectorises.
    root = np.int32(f32(f32(value).view(np.int32)) * f32(1 / 3) + f32(709921077)).view(f32)
    for _ in range(2):
        cube = root * root * root
        root *= (cube + value + value) / (cube + cube + value)
    return root


@exact
def luv_from_linear(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> None:
    """Overwrite three rows of linear light with L, u and v."""
    for i in range(len(red)):
        r, g, b = red[i], green[i], blue[i]
        x = _TO_X[0] * r + _TO_X[1] * g + _TO_X[2] * b
        y = _TO_Y[0] * r + _TO_Y[1] * g + _TO_Y[2] * b
        z = _TO_Z[0] * r + _TO_Z[1] * g + _TO_Z[2] * b
        curved = f32(116) * _cube_root(max(y, _DARK)) - f32(16)
        lightness = curved if y > _DARK else f32(903.3) * y
        share = f32(1) / (x + f32(15) * y + f32(3) * z + f32(1e-12))
        red[i] = lightness
        green[i] = f32(13) * lightness * (f32(4) * x * share - _WHITE_U)
        blue[i] = f32(13) * lightness * (f32(9) * y * share - _WHITE_V)


@exact
def _encoded(light: np.float32) -> np.float32:
    light = min(max(light, f32(0)), f32(1))
    third = _cube_root(max(light, f32(0.003)))
    curved = f32(1.055) * third * np.sqrt(np.sqrt(third)) - f32(0.055)  # the power 1 / 2.4
    return curved if light > f32(0.0031308) else f32(12.92) * light


@exact
def srgb_from_luv(first: np.ndarray, second: np.ndarray, third: np.ndarray, white: float) -> None:
    """Overwrite three rows of L, u and v with sRGB from 0 to `white`."""
    for i in range(len(first)):
        lightness = max(first[i], f32(1e-9))
        root = (lightness + f32(16)) / f32(116)
        y = root * root * root if lightness > f32(7.999625) else lightness / f32(903.3)
        u = second[i] / (f32(13) * lightness) + _WHITE_U
        v = third[i] / (f32(13) * lightness) + _WHITE_V
        share = y / (f32(4) * v)
        x, z = f32(9) * u * share, (f32(12) - f32(3) * u - f32(20) * v) * share
        first[i] = white * _encoded(_TO_RED[0] * x + _TO_RED[1] * y + _TO_RED[2] * z)
        second[i] = white * _encoded(_TO_GREEN[0] * x + _TO_GREEN[1] * y + _TO_GREEN[2] * z)
        third[i] = white * _encoded(_TO_BLUE[0] * x + _TO_BLUE[1] * y + _TO_BLUE[2] * z)


@kernel
def luv_of_pixels(rgb: np.ndarray, pixels: np.ndarray, light: np.ndarray, luv: np.ndarray) -> None:
    """Fill three rows of `luv` from chosen rows of integer `rgb`, given each value's `light`."""
    for i in range(len(pixels)):
        for channel in range(3):
            luv[channel, i] = light[unsigned(rgb[pixels[i], channel])]
    luv_from_linear(luv[0], luv[1], luv[2])
