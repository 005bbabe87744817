"""The L*u*v* space of the MPEG-7 reference software, whose white point and gamma are its own."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from firstspin.arrays import Pixels

Points = NDArray[np.float32]  # (3, colours): L, u and v

_LINEAR = np.array(
    [0.0008715 * c if c <= 20 else ((c + 25.245) / 280.245) ** 2.22 for c in range(256)], np.float32
)
_XYZ_OF_RGB = np.array(
    [
        [0.412453, 0.357580, 0.180423],
        [0.212671, 0.715160, 0.072169],
        [0.019334, 0.119193, 0.950227],
    ],
    np.float32,
)
_RGB_OF_XYZ = np.array(
    [
        [3.240479, -1.537150, -0.498536],
        [-0.969256, 1.875992, 0.041556],
        [0.055648, -0.204043, 1.057311],
    ]
)
_WHITE_U, _WHITE_V = (part / (0.982 + 15 + 3 * 1.183) for part in (4 * 0.982, 9))


def to_luv(colours: Pixels) -> Points:
    """(..., 3) of RGB → (3, colours).

    >>> to_luv(np.array([255, 255, 255], np.uint8)).ravel().round().tolist()
    [100.0, -4.0, 10.0]
    """
    x, y, z = _to_xyz(colours.ravel())
    lightness = np.where(y > 0.008856, 116 * np.cbrt(y) - 16, 903.3 * y)
    total = np.maximum(x + 15 * y + 3 * z, 1e-9)
    u, v = 13 * lightness * (4 * x / total - _WHITE_U), 13 * lightness * (9 * y / total - _WHITE_V)
    return np.stack([lightness, u, v])


def to_rgb(points: Points) -> Pixels:
    """(3, colours) → (colours, 3)."""
    lightness = np.maximum(points[0].astype(np.float64), 1e-9)
    u, v = points[1] / (13 * lightness) + _WHITE_U, points[2] / (13 * lightness) + _WHITE_V
    y = np.where(lightness < 8, lightness / 903.3, ((lightness + 16) / 116) ** 3)
    xyz = np.stack([9 * u, 4 * v, 12 - 3 * u - 20 * v]) * y / (4 * v)
    linear = (_RGB_OF_XYZ @ xyz).clip(0, 1).T
    level = np.where(linear <= 0.018, 4.5 * linear, 1.099 * linear**0.45 - 0.099)
    return np.asarray(255 * level + 0.5, np.uint8)


@njit(cache=True, nogil=True)
def _to_xyz(channels: NDArray[np.uint8]) -> Points:
    xyz = np.empty((3, len(channels) // 3), np.float32)
    for i in range(xyz.shape[1]):
        red, green = _LINEAR[channels[3 * i]], _LINEAR[channels[3 * i + 1]]
        blue = _LINEAR[channels[3 * i + 2]]
        for axis in range(3):
            weights = _XYZ_OF_RGB[axis]
            xyz[axis, i] = weights[0] * red + weights[1] * green + weights[2] * blue
    return xyz
