"""Profile pictures: from a file's bytes to pixels, and from pixels to codes that can be compared.

>>> import numpy as np
>>> red = decode(thumbnail(np.full((40, 60, 3), (200, 30, 60), np.uint8)))
>>> red.shape, is_flat(red)
((128, 128, 3), True)
>>> descriptor("cs").describe(red).nonzero()[0].tolist()
[61]
"""

from firstspin.pictures.decoding import (
    MAX_BYTES,
    MAX_PIXELS,
    SIDE,
    NotAPictureError,
    decode,
    is_flat,
    thumbnail,
)
from firstspin.pictures.descriptors import DESCRIPTOR_NAMES, descriptor, palette
from firstspin.pictures.folders import picture_files
from firstspin.pictures.interface import Descriptor

__all__ = [
    "DESCRIPTOR_NAMES",
    "MAX_BYTES",
    "MAX_PIXELS",
    "SIDE",
    "Descriptor",
    "NotAPictureError",
    "decode",
    "descriptor",
    "is_flat",
    "palette",
    "picture_files",
    "thumbnail",
]
