"""Descriptors by name. Each is imported when first asked for, since they load numba or torch."""

import importlib
from functools import cache

from firstspin.errors import InputError
from firstspin.pictures.interface import Descriptor

_CLASSES = {
    "cs": ("color_structure", "ColorStructure"),
}
DESCRIPTOR_NAMES = tuple(_CLASSES)


@cache
def descriptor(name: str) -> Descriptor:
    if name not in _CLASSES:
        raise InputError(f"there is no descriptor {name!r}: use one of {', '.join(_CLASSES)}")
    module, class_name = _CLASSES[name]
    found: Descriptor = getattr(importlib.import_module(f"{__package__}.{module}"), class_name)()
    return found
