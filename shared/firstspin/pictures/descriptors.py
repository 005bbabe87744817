"""Descriptors by name. Each is imported when first asked for, since they load numba or torch."""

import importlib
from functools import cache

from firstspin.arrays import Pixels
from firstspin.errors import InputError
from firstspin.pictures.interface import Descriptor

_CLASSES = {
    "cs": ("color_structure", "ColorStructure"),
    "cl": ("color_layout", "ColorLayout"),
    "eh": ("edge_histogram", "EdgeHistogram"),
    "dc": ("dominant_color", "DominantColor"),
    "fused": ("fused", "Fused"),
    "dinov2": ("dinov2", "Dinov2"),
    "siglip": ("siglip", "Siglip"),
    "sift": ("color_sift", "ColorSift"),
}
DESCRIPTOR_NAMES = tuple(_CLASSES)


@cache
def descriptor(name: str) -> Descriptor:
    if name not in _CLASSES:
        raise InputError(f"there is no descriptor {name!r}: use one of {', '.join(_CLASSES)}")
    module, class_name = _CLASSES[name]
    found: Descriptor = getattr(importlib.import_module(f"{__package__}.{module}"), class_name)()
    return found


def palette(pixels: Pixels) -> list[tuple[str, float]]:
    """The dominant colours with their shares of the picture, the largest first.

    >>> import numpy as np
    >>> flag = np.zeros((16, 16, 3), np.uint8)
    >>> flag[4:] = (200, 30, 60)
    >>> palette(flag)
    [('#c81e3c', 0.75), ('#000000', 0.25)]
    """
    from firstspin.pictures.clustering import cluster
    from firstspin.pictures.luv import to_luv, to_rgb

    clusters = cluster(to_luv(pixels))
    names = [f"#{colour.tobytes().hex()}" for colour in to_rgb(clusters.centres.T)]
    return sorted(zip(names, clusters.shares.tolist(), strict=True), key=lambda pair: -pair[1])
